package workspace

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Table says what the rows of a dump hold. Each row is a JSON array on a line, with bytes in base64.
type Table struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
}

func (t Table) columnList() string { return `"` + strings.Join(t.Columns, `", "`) + `"` }

// transient tables mean something only to the processes that are running.
var transient = []string{"replicas", "changes", "counters"}

// Snapshot is the store at one moment. It holds up no write.
type Snapshot struct {
	Schema     int64
	Tables     []Table
	Workspaces []Workspace

	t      tx
	tables map[string]tableSchema
}

// Snapshot calls use with one, which lasts until that returns.
func (s *Store) Snapshot(ctx context.Context, use func(*Snapshot) error) error {
	begun, err := s.reader.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = begun.Rollback() }()
	shot := &Snapshot{t: tx{ctx: ctx, db: begun}, tables: map[string]tableSchema{}}
	if s.Shared() { // it goes at its reader's pace
		if err := shot.t.exec(`SET LOCAL idle_in_transaction_session_timeout = 0`); err != nil {
			return err
		}
	}
	if shot.Schema, err = storedSchema(shot.t); err != nil {
		return err
	} else if err := checkSchema("database", shot.Schema); err != nil { // another replica may have upgraded it
		return err
	} else if shot.Workspaces, err = workspaces(shot.t, `1 = 1`); err != nil {
		return err
	}
	tables, err := tablesAt(ctx, shot.Schema)
	if err != nil {
		return err
	}
	for _, schema := range tables {
		table := Table{Name: schema.name}
		for _, c := range schema.columns {
			table.Columns = append(table.Columns, c.name)
		}
		if !slices.Contains(transient, table.Name) {
			shot.Tables, shot.tables[table.Name] = append(shot.Tables, table), schema
		}
	}
	return use(shot)
}

// WriteRows writes the rows of one of its tables.
func (shot *Snapshot) WriteRows(table Table, to io.Writer) error {
	cells, err := shot.tables[table.Name].cells(table.Columns)
	if err != nil {
		return err
	}
	rows, err := shot.t.db.QueryContext(shot.t.ctx, fmt.Sprintf(`SELECT %s FROM %q`, table.columnList(), table.Name))
	if err != nil {
		return err
	}
	defer rows.Close()
	for lines := jsontext.NewEncoder(to, jsontext.AllowInvalidUTF8(true)); rows.Next(); {
		if err := rows.Scan(cells...); err != nil {
			return err
		} else if err := json.MarshalEncode(lines, cells); err != nil {
			return err
		}
	}
	return rows.Err()
}
