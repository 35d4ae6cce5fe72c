package mysql

import "github.com/patchbay-mcp/patchbay/plugins/sql/engine"

// quoted is SQL for a column's value as an identifier, in backticks unless it is plain.
func quoted(column string) string {
	return "IF(" + column + " REGEXP '^[A-Za-z_][A-Za-z0-9_]*$', " + column + ", CONCAT('`', REPLACE(" + column + ", '`', '``'), '`'))"
}

// written is SQL for a table's name as a query writes it.
func written(schema, table string) string {
	return "CONCAT(IF(" + schema + " <=> DATABASE(), '', CONCAT(" + quoted(schema) + ", '.')), " + quoted(table) + ")"
}

// listOf is SQL for a group's columns in brackets.
func listOf(column, order string) string {
	return "CONCAT('(', GROUP_CONCAT(COALESCE(" + quoted(column) + ", 'an expression') ORDER BY " + order + " SEPARATOR ', '), ')')"
}

const (
	ofUsers = `table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')`
	ofTable = `table_schema = ? AND table_name = ?`
)

// Catalog implements [engine.Database]. The details are separate queries because the server's views differ in collation.
func (*Database) Catalog() engine.Catalog {
	return engine.Catalog{
		Tables: `
SELECT ` + written("t.table_schema", "t.table_name") + `, t.table_schema, t.table_name,
	IF(table_type = 'VIEW', 'view', 'table'), NULLIF(table_rows, 0), IF(table_type = 'VIEW', '', table_comment)
FROM information_schema.tables t
JOIN (
	SELECT table_schema, table_name, MAX(LOCATE(wanted, LOWER(column_name))) AS in_column, MAX(wanted) AS wanted
	FROM information_schema.columns, (SELECT CAST(? AS BINARY) AS wanted) search
	WHERE ` + ofUsers + ` GROUP BY table_schema, table_name
) c ON c.table_schema = t.table_schema AND c.table_name = t.table_name
WHERE t.` + ofUsers + ` AND (in_column OR LOCATE(wanted, LOWER(t.table_name)) OR LOCATE(wanted, LOWER(table_comment)))
ORDER BY NOT t.table_schema <=> DATABASE(), t.table_schema, t.table_name`,
		Columns: `
SELECT column_name, column_type, is_nullable = 'YES',
	CASE
		WHEN extra LIKE '%auto_increment%' THEN 'auto_increment'
		WHEN generation_expression <> '' THEN CONCAT('generated as ', generation_expression)
		ELSE NULLIF(column_default, 'NULL')
	END,
	column_comment
FROM information_schema.columns WHERE ` + ofTable + ` ORDER BY ordinal_position`,
		Details: []string{`
SELECT IF(index_name = 'PRIMARY', 'primary_key', 'index'),
	CONCAT(IF(index_name = 'PRIMARY', '', CONCAT(IF(non_unique, '', 'UNIQUE '), index_name, ' ')), ` + listOf("column_name", "seq_in_index") + `)
FROM information_schema.statistics WHERE ` + ofTable + ` GROUP BY index_name, non_unique`, `
SELECT 'foreign_key', CONCAT(` + listOf("column_name", "ordinal_position") + `, ' REFERENCES ',
	MAX(` + written("referenced_table_schema", "referenced_table_name") + `), ` + listOf("referenced_column_name", "ordinal_position") + `)
FROM information_schema.key_column_usage WHERE ` + ofTable + ` AND referenced_table_name IS NOT NULL GROUP BY constraint_name`, `
SELECT 'referenced_by', CONCAT(MAX(` + written("table_schema", "table_name") + `), ` + listOf("column_name", "ordinal_position") + `)
FROM information_schema.key_column_usage WHERE referenced_table_schema = ? AND referenced_table_name = ? GROUP BY table_schema, table_name, constraint_name`, `
SELECT 'definition', view_definition FROM information_schema.views WHERE ` + ofTable,
		},
	}
}
