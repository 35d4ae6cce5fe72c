package workspace

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pressly/goose/v3"

	"github.com/patchbay-mcp/patchbay/crypto"
)

// Dump is what a Snapshot wrote, ready to become a store of either kind.
type Dump struct {
	// Forget names the settings that are left out.
	Forget []string
	// RunQueued keeps queued runs so. Otherwise they count as interrupted, since they may have run after the dump.
	RunQueued bool

	version int64
	schema  []tableSchema
	tables  map[string]Table
	open    func(table string) (io.ReadCloser, error)
}

// ReadDump checks that this release knows every table and column, so that no other name reaches a query.
func ReadDump(ctx context.Context, version int64, tables []Table, open func(table string) (io.ReadCloser, error)) (_ *Dump, err error) {
	d := &Dump{version: version, tables: map[string]Table{}, open: open}
	if err := checkSchema("backup", version); err != nil {
		return nil, err
	} else if d.schema, err = tablesAt(ctx, version); err != nil {
		return nil, err
	}
	for _, table := range tables {
		schema, known := d.schemaOf(table.Name)
		if !known {
			return nil, fmt.Errorf("the backup has a table %.80q, which Patchbay does not", table.Name)
		} else if _, err := schema.cells(table.Columns); err != nil {
			return nil, err
		}
		d.tables[table.Name] = table
	}
	return d, nil
}

func (d *Dump) schemaOf(name string) (tableSchema, bool) {
	i := slices.IndexFunc(d.schema, func(t tableSchema) bool { return t.name == name })
	if i < 0 {
		return tableSchema{}, false
	}
	return d.schema[i], true
}

// rows yields the values of each row of a table, which are the caller's to keep, until told false.
func (d *Dump) rows(name string, yield func(values ...any) bool) error {
	content, err := d.open(name)
	if err != nil {
		return err
	}
	defer content.Close()
	schema, _ := d.schemaOf(name)
	for lines := jsontext.NewDecoder(content); ; {
		cells, _ := schema.cells(d.tables[name].Columns) // ReadDump has checked them
		var row []jsontext.Value
		if err := json.UnmarshalDecode(lines, &row); err == io.EOF { //nolint:errorlint // only io.EOF itself is the end
			return nil
		} else if err != nil {
			return err
		} else if len(row) != len(cells) {
			return fmt.Errorf("a row has %d values for %d columns", len(row), len(cells))
		}
		values := make([]any, len(row))
		for i, cell := range cells {
			if err := json.Unmarshal(row[i], cell); err != nil {
				return err
			} else if values[i], err = driver.DefaultParameterConverter.ConvertValue(cell); err != nil {
				return err
			}
		}
		if !yield(values...) {
			return nil
		}
	}
}

// Fits reports whether a master key opens all the data keys.
func (d *Dump) Fits(master crypto.Key) (fits bool) {
	err := d.rows("data_keys", func(values ...any) bool {
		named := map[string]any{}
		for i, name := range d.tables["data_keys"].Columns {
			named[name] = values[i]
		}
		owner, _ := named["owner"].(string)
		version, _ := named["version"].(int64)
		wrapped, _ := named["wrapped"].([]byte)
		fits = dataKey{owner, uint32(version), wrapped}.fits(master)
		return fits
	})
	return fits && err == nil
}

// Load makes a store at a location that has none, whole or not at all. It calls prepare once it knows that there is none.
func (d *Dump) Load(ctx context.Context, location string, prepare func() error) error {
	if IsPostgres(location) {
		return d.loadPostgres(ctx, location, prepare)
	}
	// SQLite would apply another database's log to this one.
	for _, path := range []string{location, location + "-wal"} {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			return Refuse(ErrConflict, "there is an installation at %s, and restore never overwrites one; move its folder away, or set PATCHBAY_DATA to a new one", path)
		}
	}
	if err := prepare(); err != nil {
		return err
	}
	scratch := location + ".restoring"
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	s, path := new(Store), filepath.Join(scratch, filepath.Base(location))
	err := s.connectSQLite(ctx, path)
	if err == nil {
		err = migrateTo(ctx, goose.DialectSQLite3, s.writer, d.version)
	}
	if err == nil {
		err = s.atomically(ctx, d.fill)
	}
	if err == nil { // closing would do so too, but keep quiet about a full disk
		_, err = s.writer.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	}
	if err = errors.Join(err, s.Close()); err != nil {
		return err
	}
	return crypto.Replace(path, location)
}

func (d *Dump) loadPostgres(ctx context.Context, address string, prepare func() error) error {
	s := new(Store)
	defer s.Close()
	unlock, err := s.connectPostgres(ctx, address)
	if err != nil {
		return err
	}
	defer unlock()
	// The tables alone are no installation: a restore that was killed leaves them.
	if version, err := storedSchema(s.read(ctx)); err == nil && version > 0 {
		if keys, err := dataKeys(s.read(ctx), ""); err != nil || len(keys) > 0 || version > d.version {
			return Refuse(ErrConflict, "there is an installation in the database that %s names, and restore never overwrites one; name an empty database", DatabaseVariable)
		}
	}
	if err := prepare(); err != nil {
		return err
	} else if err := migrateTo(ctx, goose.DialectPostgres, s.writer, d.version); err != nil {
		return err
	}
	if err = s.atomically(ctx, d.fill); err == nil {
		return nil
	}
	made := []string{goose.DefaultTablename}
	for _, table := range d.schema {
		made = append(made, table.name)
	}
	_, failed := s.writer.ExecContext(context.WithoutCancel(ctx), `DROP TABLE "`+strings.Join(made, `", "`)+`"`)
	return errors.Join(err, failed)
}

// fill is not for transact, since it may take any time and can be cancelled.
func (d *Dump) fill(t tx) error {
	for _, schema := range d.schema {
		table, dumped := d.tables[schema.name]
		if !dumped {
			continue
		}
		places := make([]string, len(table.Columns))
		for i := range places {
			places[i] = fmt.Sprint("$", i+1)
		}
		var unread error
		err := t.each(fmt.Sprintf(`INSERT INTO %q (%s) VALUES (%s)`, table.Name, table.columnList(), strings.Join(places, ", ")),
			func(insert func(...any) bool) { unread = d.rows(table.Name, insert) })
		if err = errors.Join(err, unread); err != nil {
			return fmt.Errorf("restore table %s: %w", table.Name, err)
		}
	}
	for _, name := range d.Forget {
		if err := t.exec(`DELETE FROM settings WHERE id = $1`, name); err != nil {
			return err
		}
	}
	if !d.RunQueued {
		if err := t.exec(`UPDATE runs SET state = $1 WHERE state = $2`, RunInterrupted, RunQueued); err != nil {
			return err
		}
	}
	return nil
}
