package sql

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

// The most characters of a comment and of a view's definition.
const (
	maxComment    = 500
	maxDefinition = 20_000
)

type tableSummary struct {
	// Name is as a query writes it.
	Name          string `json:"name"`
	Kind          string `json:"kind"`
	EstimatedRows int64  `json:"estimated_rows,omitzero"`
	Comment       string `json:"comment,omitzero"`

	schema, bareName string
}

// findTables returns those that mention a text, in the order of the catalog.
func (c *connector) findTables(session engine.Session, search string) ([]tableSummary, error) {
	rows, err := askCatalog(session, c.database.Catalog().Tables, strings.ToLower(search))
	return kit.Each(rows, func(row []engine.Value) tableSummary {
		estimate, _ := strconv.ParseInt(row[4].Text, 10, 64)
		return tableSummary{Name: row[0].Text, schema: row[1].Text, bareName: row[2].Text, Kind: row[3].Text, EstimatedRows: estimate, Comment: kit.Clip(row[5].Text, maxComment)}
	}), err
}

func askCatalog(session engine.Session, query string, params ...string) ([][]engine.Value, error) {
	var answer engine.Table
	err := session.Query(engine.Statement{SQL: query, Params: kit.Each(params, engine.TextOf)}, &answer)
	return answer.Rows, err
}

type listInput struct {
	Search string `json:"search,omitzero" doc:"Part of a table's name or comment, or of a column's name."`
	Limit  int    `json:"limit" default:"200" min:"1" max:"1000" doc:"The most tables to return."`
	Cursor string `json:"cursor,omitzero" doc:"next_cursor of the previous page."`
}

type tableList struct {
	Database   string         `json:"database"`
	Tables     []tableSummary `json:"tables"`
	NextCursor string         `json:"next_cursor,omitzero"`
}

func (c *connector) listTables(ctx context.Context, in listInput) (sdk.Result, error) {
	offset, err := offsetOf(in.Cursor)
	if err != nil {
		return sdk.Result{}, err
	}
	var list tableList
	err = c.withSession(ctx, engine.ReadOnly, c.statementTime(), func(session engine.Session) (err error) {
		list.Database = session.Product()
		list.Tables, err = c.findTables(session, strings.TrimSpace(in.Search))
		return err
	})
	if err != nil {
		return sdk.Result{}, err
	}
	list.Tables = list.Tables[min(offset, len(list.Tables)):]
	if len(list.Tables) > in.Limit {
		list.Tables = list.Tables[:in.Limit]
		list.NextCursor = kit.Cursor(offset + in.Limit)
	}
	return sdk.JSON(list)
}

type describeInput struct {
	Table string `json:"table" doc:"Its name, alone or as schema.name."`
}

type tableDescription struct {
	tableSummary
	Columns      []tableColumn `json:"columns"`
	PrimaryKey   string        `json:"primary_key,omitzero"`
	ForeignKeys  []string      `json:"foreign_keys,omitzero"`
	ReferencedBy []string      `json:"referenced_by,omitzero"`
	Indexes      []string      `json:"indexes,omitzero"`
	Checks       []string      `json:"checks,omitzero"`
	Definition   string        `json:"definition,omitzero"`
}

type tableColumn struct {
	Name     string `json:"name"`
	Type     string `json:"type,omitzero"`
	Nullable bool   `json:"nullable"`
	Default  string `json:"default,omitzero"`
	Comment  string `json:"comment,omitzero"`
}

func (c *connector) describeTable(ctx context.Context, in describeInput) (sdk.Result, error) {
	var description tableDescription
	err := c.withSession(ctx, engine.ReadOnly, c.statementTime(), func(session engine.Session) (err error) {
		description.tableSummary, err = c.pickTable(session, in.Table)
		if err != nil {
			return err
		}
		return description.fill(session, c.database.Catalog())
	})
	if err != nil {
		return sdk.Result{}, err
	}
	return sdk.JSON(description)
}

func (c *connector) pickTable(session engine.Session, wanted string) (tableSummary, error) {
	tables, err := c.findTables(session, "")
	if err != nil {
		return tableSummary{}, err
	}
	return kit.Pick("table", wanted, tables, func(t tableSummary) kit.Names {
		spellings := []string{t.bareName, t.schema + "." + t.bareName}
		for _, quote := range []string{`"`, "`"} {
			name := quote + t.bareName + quote
			spellings = append(spellings, name, t.schema+"."+name, fmt.Sprint(quote, t.schema, quote, ".", name))
		}
		return kit.Names{ID: t.Name, Name: t.Name, Other: spellings}
	})
}

func (d *tableDescription) fill(session engine.Session, catalog engine.Catalog) error {
	columns, err := askCatalog(session, catalog.Columns, d.schema, d.bareName)
	if err != nil {
		return err
	}
	d.Columns = kit.Each(columns, func(row []engine.Value) tableColumn {
		nullable, _ := strconv.ParseBool(row[2].Text)
		return tableColumn{Name: row[0].Text, Type: row[1].Text, Nullable: nullable, Default: kit.Clip(row[3].Text, maxComment), Comment: kit.Clip(row[4].Text, maxComment)}
	})
	for _, query := range catalog.Details {
		details, err := askCatalog(session, query, d.schema, d.bareName)
		if err != nil {
			return err
		}
		for _, row := range details {
			d.addDetail(row[0].Text, kit.Clip(strings.TrimSpace(row[1].Text), maxDefinition))
		}
	}
	return nil
}

func (d *tableDescription) addDetail(kind, text string) {
	switch kind {
	case "primary_key":
		d.PrimaryKey = text
	case "foreign_key":
		d.ForeignKeys = append(d.ForeignKeys, text)
	case "referenced_by":
		d.ReferencedBy = append(d.ReferencedBy, text)
	case "index":
		d.Indexes = append(d.Indexes, text)
	case "check":
		d.Checks = append(d.Checks, text)
	case "definition":
		d.Definition = text
	}
}
