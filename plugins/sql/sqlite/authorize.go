package sqlite

import (
	"slices"
	"strings"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

var (
	// reportingPragmas change nothing, whatever their argument.
	reportingPragmas = []string{
		"collation_list", "compile_options", "foreign_key_check", "foreign_key_list", "function_list", "index_info", "index_list",
		"index_xinfo", "integrity_check", "module_list", "quick_check", "table_info", "table_list", "table_xinfo",
	}
	// valuePragmas report a value, and would set it if they had an argument.
	valuePragmas = []string{
		"application_id", "auto_vacuum", "data_version", "encoding", "foreign_keys", "freelist_count",
		"journal_mode", "page_count", "page_size", "schema_version", "user_version",
	}
	// storedPragmas change the database itself. Others would set up the session or the whole process.
	storedPragmas = []string{"application_id", "incremental_vacuum", "optimize", "user_version", "wal_checkpoint"}
)

// authorizeRead refuses what a read-only connection still allows: other files, transactions and settings.
func authorizeRead(_ *libc.TLS, _ uintptr, action int32, first, second, _, _ uintptr) int32 {
	switch action {
	case lib.SQLITE_ATTACH, lib.SQLITE_DETACH, lib.SQLITE_TRANSACTION, lib.SQLITE_SAVEPOINT:
		return lib.SQLITE_DENY
	case lib.SQLITE_PRAGMA:
		name := strings.ToLower(libc.GoString(first))
		reports := slices.Contains(reportingPragmas, name) || second == 0 && slices.Contains(valuePragmas, name)
		if !reports {
			return lib.SQLITE_DENY
		}
	}
	return lib.SQLITE_OK
}

// authorizeWrite keeps a statement to this database, and to a transaction of its own.
func authorizeWrite(tls *libc.TLS, _ uintptr, action int32, first, second, _, _ uintptr) int32 {
	switch {
	case action == lib.SQLITE_PRAGMA && slices.Contains(storedPragmas, strings.ToLower(libc.GoString(first))):
		return lib.SQLITE_OK
	// VACUUM attaches a temporary database, whose name is empty, and begins a transaction. VACUUM INTO names its file.
	case action == lib.SQLITE_ATTACH && first != 0 && libc.GoString(first) == "", action == lib.SQLITE_TRANSACTION:
		return lib.SQLITE_OK
	}
	return authorizeRead(tls, 0, action, first, second, 0, 0)
}
