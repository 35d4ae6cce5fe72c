// Package sql is the connector for one database: PostgreSQL, MySQL, MariaDB or SQLite.
package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/semaphore"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
	"github.com/patchbay-mcp/patchbay/plugins/sql/mysql"
	"github.com/patchbay-mcp/patchbay/plugins/sql/postgres"
	"github.com/patchbay-mcp/patchbay/plugins/sql/sqlite"
)

type connector struct {
	URL      string `json:"url,omitzero" secret:"true" doc:"A server's database, as postgres://user:password@host:5432/name or mysql://user:password@host:3306/name."`
	File     string `json:"file,omitzero" folder:"database" doc:"The path of a SQLite database, in place of url."`
	User     string `json:"user,omitzero" doc:"The account, in place of the one in url."`
	Password string `json:"password,omitzero" secret:"true" doc:"Its password, in place of the one in url."`

	AllowWrites    bool   `json:"allow_writes,omitzero" doc:"Offers the tool execute, which changes data and tables."`
	AcceptedRights string `json:"accepted_rights,omitzero" doc:"The account's rights with which a query could do more than read. Left out, the connection test asks about any that it finds."`

	TimeoutSeconds       int `json:"timeout_seconds" default:"30" doc:"The time after which a statement is cancelled."`
	MaxRows              int `json:"max_rows" default:"1000" doc:"The most rows in one result."`
	ExportTimeoutSeconds int `json:"export_timeout_seconds" default:"240" doc:"The time after which an export is cancelled."`
	MaxExportRows        int `json:"max_export_rows" default:"10000000" doc:"The most rows in one export."`

	CA                string `json:"ca,omitzero" doc:"The certificate of the authority that signed the server's, as PEM text."`
	ClientCertificate string `json:"client_certificate,omitzero" doc:"A certificate to sign in with, as PEM text."`
	ClientKey         string `json:"client_key,omitzero" secret:"true" doc:"The key of client_certificate, as PEM text."`

	database engine.Database
	// account is "" for SQLite.
	account  string
	sessions *semaphore.Weighted
}

// Plugin defines the SQL connector. None of its tools is marked as own data, since tables hold what strangers typed.
func Plugin() *sdk.Plugin {
	return sdk.New("sql", "Query a PostgreSQL, MySQL, MariaDB or SQLite database, and save large results to Files.",
		sdk.UsesNetwork[connector](),
		sdk.UsesFiles[connector](),
		sdk.OnOpen((*connector).open),
		sdk.OnCheck((*connector).check),
		sdk.Offers(func(c *connector, tool string) bool { return c.AllowWrites || tool != "execute" }),

		sdk.ReadTool("list_tables", "Find the database's tables and views, and learn which SQL dialect it speaks.", (*connector).listTables),
		sdk.ReadTool("describe_table", "Show a table's or view's columns, keys and indexes, and the tables that refer to it.", (*connector).describeTable),
		sdk.ReadTool("query", "Run one SQL query that only reads. Decimals, and integers beyond 2^53, come as strings.", (*connector).query),
		sdk.ReadTool("explain", "Show how the database would run a query.", (*connector).explain),

		sdk.DestructiveTool("export", "Save all the rows of a query that only reads to a CSV or Excel file in the workspace's Files.", (*connector).export),
		sdk.DestructiveTool("execute", "Run one SQL statement that changes data or tables. It is committed at once.", (*connector).execute),
	)
}

// maxSeconds is a day.
const maxSeconds = 24 * 60 * 60

func (c *connector) open(context.Context) (err error) {
	if min(c.TimeoutSeconds, c.ExportTimeoutSeconds) < 1 || max(c.TimeoutSeconds, c.ExportTimeoutSeconds) > maxSeconds {
		return fmt.Errorf(`settings "timeout_seconds" and "export_timeout_seconds" must be from 1 to %d`, maxSeconds)
	}
	if min(c.MaxRows, c.MaxExportRows) < 1 {
		return errors.New(`settings "max_rows" and "max_export_rows" must be at least 1`)
	}
	c.sessions = semaphore.NewWeighted(maxSessions)
	switch {
	case c.URL != "" && c.File != "":
		return errors.New(`give the setting "url" or "file", not both`)
	case c.URL != "":
		return c.openServer()
	case c.File != "":
		c.database, err = sqlite.New(c.File)
		return err
	}
	return errors.New(`give the setting "url" for PostgreSQL, MySQL or MariaDB, or "file" for SQLite`)
}

func (c *connector) openServer() error {
	server, err := engine.ParseURL(c.URL)
	if err != nil {
		return err
	}
	server.User = cmp.Or(c.User, server.User)
	server.Password = cmp.Or(c.Password, server.Password)
	if server.User == "" {
		return errors.New(`name the account in the setting "url" or "user"`)
	}
	if c.CA != "" {
		if err := server.TLS.Trust(c.CA); err != nil {
			return err
		}
	}
	if c.ClientCertificate != "" || c.ClientKey != "" {
		if err := server.TLS.Present(c.ClientCertificate, c.ClientKey); err != nil {
			return err
		}
	}
	c.account = server.Account()
	if server.Postgres {
		c.database, err = postgres.New(server)
		return err
	}
	c.database = mysql.New(server)
	return nil
}

func (c *connector) check(ctx context.Context) error {
	err := c.withSession(ctx, engine.ReadOnly, c.statementTime(), func(engine.Session) error { return nil })
	if unaccepted, ok := errors.AsType[*rightsError](err); ok {
		return unaccepted.question()
	}
	if file, isFile := c.database.(*sqlite.Database); isFile && c.AllowWrites && err == nil {
		return file.CheckWritable(ctx)
	}
	return err
}
