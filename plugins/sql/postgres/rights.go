package postgres

import "github.com/patchbay-mcp/patchbay/plugins/sql/engine"

// excessRights looks at every role of the account, since set_config lets a query take on any of them.
//
// Before version 16, set_config with NULL also turns a transaction's read-only mode off.
// The rollback undoes what follows, except for a change to a sequence.
const excessRights = `
WITH mine AS (
	SELECT oid, rolname, rolsuper, rolreplication FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(session_user, oid, 'MEMBER')
), rights (name, allows) AS (
	SELECT 'replication', 'create and drop replication slots' FROM mine WHERE rolreplication
	UNION
	SELECT rolname::text, CASE rolname WHEN 'pg_signal_backend' THEN 'end other accounts'' sessions' ELSE 'reach the server''s files or programs' END
	FROM mine
	WHERE rolname IN ('pg_execute_server_program', 'pg_write_server_files', 'pg_read_server_files', 'pg_signal_backend')
	UNION
	SELECT 'function ' || p.proname, 'act outside the transaction'
	FROM pg_catalog.pg_proc p
	WHERE (
			p.proname = ANY ('{dblink, dblink_exec, dblink_connect_u, dblink_send_query, lo_export, lo_import, pg_read_file, pg_read_binary_file,
				pg_file_write, pg_file_rename, pg_file_unlink, pg_reload_conf, pg_promote, pg_switch_wal, pg_wal_replay_pause, pg_stat_reset,
				pg_backup_start, pg_start_backup, pg_background_launch, heap_force_kill, heap_force_freeze, http}')
			OR p.prolang = ANY (ARRAY(SELECT oid FROM pg_catalog.pg_language WHERE lanispl AND NOT lanpltrusted))
		)
		AND p.prorettype <> 'pg_catalog.trigger'::pg_catalog.regtype
		AND EXISTS (SELECT FROM mine WHERE pg_catalog.has_function_privilege(mine.oid, p.oid, 'EXECUTE'))
	UNION
	SELECT 'sequences', 'change a sequence even in a read-only transaction, before PostgreSQL 16'
	WHERE pg_catalog.current_setting('server_version_num')::int < 160000
		AND EXISTS (SELECT FROM pg_catalog.pg_sequence s, mine WHERE pg_catalog.has_sequence_privilege(mine.oid, s.seqrelid, 'USAGE, UPDATE'))
)
SELECT 'superuser', 'change the server''s files and run programs on it' WHERE EXISTS (SELECT FROM mine WHERE rolsuper)
UNION ALL
SELECT name, allows FROM rights WHERE NOT EXISTS (SELECT FROM mine WHERE rolsuper)
ORDER BY 1`

func (s *session) ExcessRights() (rights []engine.Right, err error) {
	rows, err := s.ask(excessRights)
	for _, row := range rows {
		rights = append(rights, engine.Right{Name: row[0].Text, Allows: row[1].Text})
	}
	return rights, err
}
