package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	lib "modernc.org/sqlite/lib"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

type session struct {
	path    string
	access  engine.Access
	handle  *handle
	unwatch func()
	// unlocked is the file as it was when a session that takes no locks began. It is nil for any other.
	unlocked fs.FileInfo
}

func (*session) Product() string { return "SQLite " + lib.SQLITE_VERSION }

// ExcessRights finds none, since SQLite has no accounts.
func (*session) ExcessRights() ([]engine.Right, error) { return nil, nil }

func (s *session) Query(statement engine.Statement, to engine.Receiver) error {
	err := s.run(statement, to, func(c *compiled) error {
		if !c.onlyReads() || len(c.columns()) == 0 {
			return engine.ErrNotAQuery
		}
		return nil
	})
	if s.hasChanged() {
		return errors.New("another program changed the database while it was being read: run the query again")
	}
	return s.failure(err)
}

// Warnings has none, since SQLite gives none.
func (*session) Warnings() ([]string, error) { return nil, nil }

// hasChanged reports whether a writer has come since a session that takes no locks began.
func (s *session) hasChanged() bool {
	if s.unlocked == nil {
		return false
	}
	now, err := os.Lstat(s.path)
	return err != nil || now.Size() != s.unlocked.Size() || !now.ModTime().Equal(s.unlocked.ModTime())
}

func (s *session) Explain(statement engine.Statement, analyze bool, to engine.Receiver) error {
	if analyze {
		return errors.New(`SQLite cannot time the steps of a plan: leave out "analyze"`)
	}
	statement.SQL = "EXPLAIN QUERY PLAN\n" + statement.SQL
	return s.Query(statement, &planTree{to: to, depths: map[string]int{}})
}

// planTree turns the rows of a plan, which are an ID, its parent's, an unused value and a text, into indented lines.
type planTree struct {
	to     engine.Receiver
	depths map[string]int
}

func (p *planTree) Columns([]engine.Column) error {
	return p.to.Columns([]engine.Column{{Name: "plan"}})
}

func (p *planTree) Row(step []engine.Value) error {
	depth := p.depths[step[1].Text]
	p.depths[step[0].Text] = depth + 1
	return p.to.Row([]engine.Value{engine.TextOf(strings.Repeat("  ", depth) + step[3].Text)})
}

func (s *session) Execute(statement engine.Statement, to engine.Receiver) (effect engine.Effect, err error) {
	err = s.run(statement, to, nil)
	if hasCode(err, lib.SQLITE_IOERR) {
		return effect, &engine.UncertainError{Cause: s.failure(err)}
	}
	if err != nil {
		return effect, s.failure(err)
	}
	if s.handle.inTransaction() {
		return effect, engine.ErrTransaction
	}
	rows, lastID := s.handle.changes()
	effect.RowsAffected = rows
	if rows > 0 && lastID != 0 {
		effect.InsertID = engine.IntegerOf(lastID)
	}
	return effect, nil
}

// run returns SQLite's own errors. admit, if there is one, sees the statement before it runs.
func (s *session) run(statement engine.Statement, to engine.Receiver, admit func(*compiled) error) error {
	c, err := s.compileOne(statement.SQL)
	if err != nil {
		return err
	}
	defer c.close()
	if admit != nil {
		if err := admit(c); err != nil {
			return err
		}
	}
	if err := bind(c, statement); err != nil {
		return err
	}
	columns := c.columns()
	if err := to.Columns(columns); err != nil {
		return err
	}
	row := make([]engine.Value, len(columns))
	for {
		more, err := c.step()
		if !more {
			return err
		}
		size := 0
		for i := range row {
			row[i] = c.value(int32(i))
			size += len(row[i].Text)
			if size > engine.MaxRow {
				return engine.ErrRowTooLarge
			}
		}
		if err := to.Row(row); err != nil {
			return err
		}
	}
}

func (s *session) compileOne(text string) (*compiled, error) {
	c, rest, err := s.handle.compile(text)
	if err != nil {
		return nil, err
	}
	if c == nil {
		return nil, engine.ErrNoStatement
	}
	if !isBlank().MatchString(rest) {
		c.close()
		return nil, engine.ErrSeveral
	}
	return c, nil
}

// isBlank matches a text of nothing but spaces, semicolons and comments.
var isBlank = kit.Regexp(`^(\s|;|--[^\n]*|/\*([^*]|\*+[^*/])*\*+/)*$`)

func bind(c *compiled, statement engine.Statement) error {
	if err := engine.CheckParams(statement, c.paramCount(), "?"); err != nil {
		return err
	}
	for place := 1; place <= len(statement.Params); place++ {
		// To SQLite, $2 is a name, whose place is that of its first use.
		number := place
		if digits, isNamed := strings.CutPrefix(c.paramName(place), "$"); isNamed {
			if n, err := strconv.Atoi(digits); err == nil {
				number = n
			}
		}
		if number < 1 || number > len(statement.Params) {
			return fmt.Errorf(`"params" has no value for $%d`, number)
		}
		if err := bindValue(c, place, statement.Params[number-1]); err != nil {
			return err
		}
	}
	return nil
}

func bindValue(c *compiled, place int, value engine.Value) error {
	switch value.Kind {
	case engine.Null:
	case engine.Boolean:
		c.bindInteger(place, int64(slices.Index([]string{"false", "true"}, value.Text)))
	case engine.Integer:
		n, err := strconv.ParseInt(value.Text, 10, 64)
		if err != nil {
			return fmt.Errorf("%s does not fit SQLite's integers: send it as a string", kit.Clip(value.Text, 40))
		}
		c.bindInteger(place, n)
	case engine.Decimal:
		n, _ := strconv.ParseFloat(value.Text, 64) // One that is too large becomes infinite, as it does in SQL.
		c.bindFloat(place, n)
	default:
		return c.bindText(place, value.Text)
	}
	return nil
}

// failure words an error of SQLite's, and returns any other as it is.
func (s *session) failure(err error) error {
	failed, ok := errors.AsType[*resultError](err)
	if !ok {
		return err
	}
	text := "SQLite says: " + kit.Clip(failed.message, 1000)
	switch {
	case failed.code == lib.SQLITE_TOOBIG:
		return engine.ErrRowTooLarge
	case failed.code == lib.SQLITE_NOMEM:
		return fmt.Errorf("the statement, with any that ran beside it, needs over %d MiB of memory: have it work on fewer or shorter values", maxMemory>>20)
	case failed.code == lib.SQLITE_AUTH && s.access == engine.ReadOnly:
		return fmt.Errorf("%s. ATTACH, transactions and a PRAGMA that sets something are refused; %w", text, engine.ErrOnlyReads)
	case failed.code == lib.SQLITE_AUTH:
		return errors.New(text + ". ATTACH, VACUUM INTO, savepoints and a PRAGMA that sets up the session are refused")
	case failed.code == lib.SQLITE_CANTOPEN || failed.code == lib.SQLITE_READONLY:
		return fmt.Errorf("%s. Check that the gateway's user has the rights to %s and its folder, and that the folder is the database's own, not one such as the home folder or /tmp", text, s.path)
	case failed.code == lib.SQLITE_NOTADB:
		return fmt.Errorf(`%s is not a SQLite database, or is encrypted; the operator must check the setting "file"`, s.path)
	case failed.code == lib.SQLITE_BUSY:
		return errors.New(text + ". Another program is using it: try again")
	case strings.HasPrefix(failed.message, "no such table") || strings.HasPrefix(failed.message, "no such column"):
		return fmt.Errorf("%s; %w", text, engine.ErrUnknownName)
	}
	return errors.New(text)
}
