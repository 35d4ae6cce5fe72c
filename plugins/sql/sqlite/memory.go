package sqlite

import (
	"sync"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// maxMemory is the most bytes that SQLite may hold for all sessions together.
// Its other limits are for one value, and a statement can make thousands before it has a row.
const maxMemory = 256 << 20

var memoryLimit sync.Once

// limitMemory has an effect only before a process first uses SQLite, so it never limits the gateway's own database.
func limitMemory() {
	tls := libc.NewTLS()
	defer tls.Close()
	const size = 8
	arguments := tls.Alloc(size)
	defer tls.Free(size)
	if lib.Xsqlite3_config(tls, lib.SQLITE_CONFIG_MEMSTATUS, libc.VaList(arguments, int32(1))) == lib.SQLITE_OK {
		lib.Xsqlite3_hard_heap_limit64(tls, maxMemory)
	}
}
