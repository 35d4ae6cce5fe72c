package postgres

import "github.com/patchbay-mcp/patchbay/plugins/sql/engine"

// tables leaves out partitions, and what the account cannot use.
const tables = `
SELECT c.oid::regclass::text, n.nspname, c.relname,
	CASE c.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table' ELSE 'table' END,
	CASE WHEN c.reltuples > 0 THEN c.reltuples::bigint END,
	d.description
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_description d ON d.objoid = c.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = 0
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
	AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
	AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE')
	AND (
		strpos(lower(c.oid::regclass::text), $1) > 0 OR strpos(lower(d.description), $1) > 0
		OR EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped AND strpos(lower(a.attname), $1) > 0)
	)
ORDER BY NOT pg_table_is_visible(c.oid), n.nspname, c.relname`

const theTable = `WITH t AS (SELECT format('%I.%I', $1::text, $2::text)::regclass::oid AS id)`

const columns = theTable + `
SELECT a.attname,
	format_type(a.atttypid, a.atttypmod) || coalesce(
		(SELECT ' enum(' || string_agg(quote_literal(enumlabel), ',' ORDER BY enumsortorder) || ')' FROM pg_enum WHERE enumtypid = a.atttypid), ''),
	NOT a.attnotnull,
	CASE
		WHEN a.attidentity <> '' THEN 'identity'
		WHEN a.attgenerated <> '' THEN 'generated as ' || pg_get_expr(d.adbin, d.adrelid)
		ELSE pg_get_expr(d.adbin, d.adrelid)
	END,
	col_description(a.attrelid, a.attnum)
FROM t
JOIN pg_attribute a ON a.attrelid = t.id
LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum`

const details = theTable + `
SELECT CASE contype WHEN 'p' THEN 'primary_key' WHEN 'f' THEN 'foreign_key' ELSE 'check' END,
	regexp_replace(pg_get_constraintdef(oid, true), '^(PRIMARY KEY|FOREIGN KEY|CHECK) ', '')
FROM t, pg_constraint WHERE conrelid = t.id AND contype IN ('p', 'f', 'c')
UNION ALL
SELECT 'referenced_by', conrelid::regclass::text || substring(pg_get_constraintdef(oid, true) FROM '^FOREIGN KEY (.*?) REFERENCES ')
FROM t, pg_constraint WHERE confrelid = t.id AND conparentid = 0
UNION ALL
SELECT 'index', regexp_replace(pg_get_indexdef(indexrelid, 0, true), '^CREATE (UNIQUE |)INDEX (.*?) ON .*? USING (?:btree )?(.*)$', '\1\2 \3')
FROM t, pg_index WHERE indrelid = t.id AND NOT indisprimary
UNION ALL
SELECT 'definition', pg_get_viewdef(oid, true) FROM t, pg_class WHERE oid = t.id AND relkind IN ('v', 'm')
ORDER BY 1, 2`

// Catalog implements [engine.Database].
func (*Database) Catalog() engine.Catalog {
	return engine.Catalog{Tables: tables, Columns: columns, Details: []string{details}}
}
