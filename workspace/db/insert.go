package db

import (
	"fmt"
	"strings"
)

// Insert returns the statement that adds a row. The columns are separated by a comma and a space.
func Insert(table, columns string) string {
	places := make([]string, strings.Count(columns, ", ")+1)
	for i := range places {
		places[i] = fmt.Sprint("$", i+1)
	}
	return `INSERT INTO ` + table + ` (` + columns + `) VALUES (` + strings.Join(places, ", ") + `)`
}

// Upsert is Insert for a row that replaces any with the same first column.
func Upsert(table, columns string) string {
	names := strings.Split(columns, ", ")
	var sets []string
	for _, name := range names[1:] {
		sets = append(sets, name+" = excluded."+name)
	}
	return Insert(table, columns) + ` ON CONFLICT (` + names[0] + `) DO UPDATE SET ` + strings.Join(sets, ", ")
}
