package sqlite

import "github.com/patchbay-mcp/patchbay/plugins/sql/engine"

// quoted is SQL for a column's value as an identifier, in quotes unless it is plain.
func quoted(column string) string {
	return "iif(" + column + " GLOB '*[^A-Za-z0-9_]*' OR " + column + ` GLOB '[0-9]*', format('"%w"', ` + column + "), " + column + ")"
}

// listOf is SQL for a group's columns in brackets.
func listOf(column, order string) string {
	return "'(' || group_concat(" + quoted(column) + ", ', ' ORDER BY " + order + ") || ')'"
}

// Catalog implements [engine.Database]. A search reads the columns of plain tables only, since those
// of a broken view or of an unknown module would fail it. For the others it reads their definitions.
func (*Database) Catalog() engine.Catalog {
	return engine.Catalog{
		Tables: `
SELECT ` + quoted("t.name") + `, 'main', t.name, t.type, NULL, NULL
FROM sqlite_schema t
WHERE t.type IN ('table', 'view') AND t.name NOT GLOB 'sqlite_*' AND CASE
	WHEN instr(lower(t.name), ?1) THEN true
	WHEN t.rootpage = 0 THEN instr(lower(t.sql), ?1)
	ELSE EXISTS (SELECT 1 FROM pragma_table_xinfo(t.name) c WHERE instr(lower(c.name), ?1))
END
ORDER BY t.name`,
		Columns: `
SELECT name, type, NOT "notnull" AND NOT (pk AND upper(type) = 'INTEGER'), iif(hidden > 1, 'generated', dflt_value), NULL
FROM pragma_table_xinfo(?2, ?1) WHERE hidden <> 1 ORDER BY cid`,
		Details: []string{`
SELECT 'primary_key', ` + listOf("name", "pk") + ` FROM pragma_table_info(?2, ?1) WHERE pk HAVING count(*)
UNION ALL
SELECT 'foreign_key', ` + listOf(`"from"`, "seq") + ` || ' REFERENCES ' || ` + quoted(`"table"`) + ` || coalesce(` + listOf(`"to"`, "seq") + `, '')
FROM pragma_foreign_key_list(?2, ?1) GROUP BY id
UNION ALL
SELECT 'referenced_by', ` + quoted("t.name") + ` || ` + listOf(`k."from"`, "k.seq") + `
FROM sqlite_schema t, pragma_foreign_key_list(t.name) k WHERE t.type = 'table' AND k."table" = ?2 COLLATE NOCASE GROUP BY t.name, k.id
UNION ALL
SELECT 'index', iif(i."unique", 'UNIQUE ', '') || i.name || ' ' || ` + listOf("coalesce(c.name, 'expression')", "c.seqno") + ` || iif(i.partial, ' partial', '')
FROM pragma_index_list(?2, ?1) i, pragma_index_info(i.name) c WHERE i.origin <> 'pk' GROUP BY i.name
UNION ALL
SELECT 'definition', sql FROM sqlite_schema WHERE name = ?2 AND (rootpage = 0 OR sql LIKE '%check%' OR sql LIKE '%--%')`,
		},
	}
}
