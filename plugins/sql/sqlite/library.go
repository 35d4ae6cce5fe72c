package sqlite

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

// This file calls SQLite's C interface. The database/sql driver would run every
// statement of a text, and rewrite what it finds in columns of dates.

const pointerSize = int(unsafe.Sizeof(uintptr(0)))

// transient has SQLite copy a text that it is given.
const transient = ^uintptr(0)

// handle is an open database. Only stop may be called from another goroutine.
type handle struct {
	tls *libc.TLS
	db  uintptr
	// stopped points to a flag that the callbacks read.
	stopped uintptr
}

// resultError is a failure as SQLite reports it.
type resultError struct {
	// code is the primary result code.
	code    int32
	message string
}

func (e *resultError) Error() string { return e.message }

func hasCode(err error, codes ...int32) bool {
	failed, ok := errors.AsType[*resultError](err)
	return ok && slices.Contains(codes, failed.code)
}

func openHandle(uri string, flags int32) (*handle, error) {
	name, err := libc.CString(uri)
	if err != nil {
		return nil, err
	}
	h := &handle{tls: libc.NewTLS()}
	h.stopped = libc.Xcalloc(h.tls, 1, 4)
	out := h.tls.Alloc(pointerSize)
	code := lib.Xsqlite3_open_v2(h.tls, name, out, flags|lib.SQLITE_OPEN_URI|lib.SQLITE_OPEN_NOMUTEX, 0)
	h.db = pointerAt(out)
	h.tls.Free(pointerSize)
	libc.Xfree(h.tls, name)
	if code != lib.SQLITE_OK {
		defer h.close()
		return nil, h.lastError()
	}
	lib.Xsqlite3_progress_handler(h.tls, h.db, 1000, callback(isStopped), h.stopped)
	lib.Xsqlite3_busy_handler(h.tls, h.db, callback(waitForLock), h.stopped)
	lib.Xsqlite3_limit(h.tls, h.db, lib.SQLITE_LIMIT_LENGTH, engine.MaxRow)
	return h, nil
}

func (h *handle) close() {
	lib.Xsqlite3_close_v2(h.tls, h.db)
	libc.Xfree(h.tls, h.stopped)
	h.tls.Close()
}

// stop fails the running statement and all later ones. SQLite forgets its own interrupt between statements.
func (h *handle) stop() { libc.AtomicStorePInt32(h.stopped, 1) }

func isStopped(_ *libc.TLS, stopped uintptr) int32 { return libc.AtomicLoadPInt32(stopped) }

// waitForLock has SQLite try again for ten seconds.
func waitForLock(tls *libc.TLS, stopped uintptr, tries int32) int32 {
	if tries >= 1000 || isStopped(tls, stopped) != 0 {
		return 0
	}
	lib.Xsqlite3_sleep(tls, 10)
	return 1
}

// authorizer is asked about each action of a statement that SQLite compiles. It cannot be a closure.
type authorizer func(tls *libc.TLS, _ uintptr, action int32, first, second, database, trigger uintptr) int32

func (h *handle) setAuthorizer(authorize authorizer) {
	lib.Xsqlite3_set_authorizer(h.tls, h.db, callback(authorize), 0)
}

// setDefensive keeps statements from damaging the file on purpose.
func (h *handle) setDefensive() {
	const size = 2 * 8
	arguments := h.tls.Alloc(size)
	defer h.tls.Free(size)
	lib.Xsqlite3_db_config(h.tls, h.db, lib.SQLITE_DBCONFIG_DEFENSIVE, libc.VaList(arguments, int32(1), uintptr(0)))
}

func (h *handle) lastError() error {
	return &resultError{code: lib.Xsqlite3_errcode(h.tls, h.db) & 0xff, message: libc.GoString(lib.Xsqlite3_errmsg(h.tls, h.db))}
}

func (h *handle) inTransaction() bool { return lib.Xsqlite3_get_autocommit(h.tls, h.db) == 0 }

// changes returns the rows that statements have changed, and the ID of the last one inserted.
func (h *handle) changes() (rows, lastID int64) {
	return lib.Xsqlite3_changes64(h.tls, h.db), lib.Xsqlite3_last_insert_rowid(h.tls, h.db)
}

// compiled is a statement that is ready to run.
type compiled struct {
	*handle
	stmt uintptr
}

// compile returns the first statement of a text, and the rest of the text. It returns nil if there is none.
func (h *handle) compile(text string) (_ *compiled, rest string, err error) {
	source, err := libc.CString(text)
	if err != nil {
		return nil, "", err
	}
	defer libc.Xfree(h.tls, source)
	out := h.tls.Alloc(2 * pointerSize)
	defer h.tls.Free(2 * pointerSize)
	tail := out + uintptr(pointerSize)
	if lib.Xsqlite3_prepare_v2(h.tls, h.db, source, -1, out, tail) != lib.SQLITE_OK {
		return nil, "", h.lastError()
	}
	if pointerAt(out) == 0 {
		return nil, "", nil
	}
	return &compiled{h, pointerAt(out)}, text[pointerAt(tail)-source:], nil
}

func (c *compiled) close() { lib.Xsqlite3_finalize(c.tls, c.stmt) }

func (c *compiled) onlyReads() bool {
	return lib.Xsqlite3_stmt_readonly(c.tls, c.stmt) != 0 || lib.Xsqlite3_stmt_isexplain(c.tls, c.stmt) != 0
}

func (c *compiled) paramCount() int { return int(lib.Xsqlite3_bind_parameter_count(c.tls, c.stmt)) }

// paramName returns a placeholder as it is written, or "" for a bare ?. Places start at 1.
func (c *compiled) paramName(place int) string {
	return libc.GoString(lib.Xsqlite3_bind_parameter_name(c.tls, c.stmt, int32(place)))
}

func (c *compiled) bindInteger(place int, n int64) {
	lib.Xsqlite3_bind_int64(c.tls, c.stmt, int32(place), n)
}

func (c *compiled) bindFloat(place int, n float64) {
	lib.Xsqlite3_bind_double(c.tls, c.stmt, int32(place), n)
}

func (c *compiled) bindText(place int, text string) error {
	copied, err := libc.CString(text)
	if err != nil {
		return err
	}
	defer libc.Xfree(c.tls, copied)
	if lib.Xsqlite3_bind_text(c.tls, c.stmt, int32(place), copied, int32(len(text)), transient) != lib.SQLITE_OK {
		return c.lastError()
	}
	return nil
}

func (c *compiled) columns() []engine.Column {
	columns := make([]engine.Column, lib.Xsqlite3_column_count(c.tls, c.stmt))
	for i := range columns {
		columns[i].Name = libc.GoString(lib.Xsqlite3_column_name(c.tls, c.stmt, int32(i)))
		columns[i].Type = libc.GoString(lib.Xsqlite3_column_decltype(c.tls, c.stmt, int32(i)))
	}
	return columns
}

// step moves to the next row, and reports whether there is one.
func (c *compiled) step() (bool, error) {
	switch lib.Xsqlite3_step(c.tls, c.stmt) {
	case lib.SQLITE_ROW:
		return true, nil
	case lib.SQLITE_DONE:
		return false, nil
	}
	return false, c.lastError()
}

// value goes by what the cell holds, since a column's type does not bind it.
func (c *compiled) value(column int32) engine.Value {
	switch lib.Xsqlite3_column_type(c.tls, c.stmt, column) {
	case lib.SQLITE_INTEGER:
		return engine.IntegerOf(lib.Xsqlite3_column_int64(c.tls, c.stmt, column))
	case lib.SQLITE_FLOAT:
		return engine.FloatOf(lib.Xsqlite3_column_double(c.tls, c.stmt, column), 64)
	case lib.SQLITE_TEXT:
		return engine.TextOf(c.bytes(lib.Xsqlite3_column_text(c.tls, c.stmt, column), column))
	case lib.SQLITE_BLOB:
		return engine.Value{Kind: engine.Binary, Text: c.bytes(lib.Xsqlite3_column_blob(c.tls, c.stmt, column), column)}
	}
	return engine.Value{}
}

func (c *compiled) bytes(start uintptr, column int32) string {
	return string(libc.GoBytes(start, int(lib.Xsqlite3_column_bytes(c.tls, c.stmt, column))))
}

func pointerAt(address uintptr) uintptr {
	data := libc.GoBytes(address, pointerSize)
	if pointerSize == 4 {
		return uintptr(binary.NativeEndian.Uint32(data))
	}
	return uintptr(binary.NativeEndian.Uint64(data))
}

// callback returns a declared function in the form in which the translated C code calls it.
func callback[F any](function F) uintptr { return *(*uintptr)(unsafe.Pointer(&function)) }
