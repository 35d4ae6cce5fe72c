package google

import (
	"context"
	"strconv"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

func sheetsTools() []sdk.Feature[connector] {
	return []sdk.Feature[connector]{
		sdk.ReadTool("sheets_get_info", "Get a spreadsheet's title, time zone and tabs.", (*connector).getSpreadsheet),
		sdk.ReadTool("sheets_read", "Read rows of a tab. Empty cells at a row's end are left out.", (*connector).readCells),
		sdk.WriteTool("sheets_create", "Create a spreadsheet.", (*connector).createSpreadsheet),
		sdk.WriteTool("sheets_add_tab", "Add a tab to a spreadsheet.", (*connector).addTab),
		sdk.WriteTool("sheets_append", "Insert rows after the last row of a tab's table.", (*connector).appendRows),
		sdk.DestructiveTool("sheets_write", `Overwrite cells from the range's start. null keeps a cell and "" empties it.`, (*connector).writeCells),
		sdk.DestructiveTool("sheets_clear", "Empty a range or a whole tab, keeping its formatting.", (*connector).clearCells),
	}
}

const spreadsheetFields = "spreadsheetId,spreadsheetUrl,properties(title,timeZone),sheets(properties(sheetId,title,hidden,gridProperties(rowCount,columnCount)))"

type apiSpreadsheet struct {
	ID         string `json:"spreadsheetId,omitzero"`
	URL        string `json:"spreadsheetUrl,omitzero"`
	Properties struct {
		Title    string `json:"title"`
		TimeZone string `json:"timeZone,omitzero"`
	} `json:"properties"`
	Tabs []apiSheet `json:"sheets,omitzero"`
}

type apiSheet struct {
	Properties apiTab `json:"properties"`
}

type apiTab struct {
	ID     int    `json:"sheetId,omitzero"`
	Title  string `json:"title"`
	Hidden bool   `json:"hidden,omitzero"`
	Grid   struct {
		Rows    int `json:"rowCount"`
		Columns int `json:"columnCount"`
	} `json:"gridProperties,omitzero"`
}

type tab struct {
	Name    string `json:"name"`
	GID     string `json:"gid"`
	Rows    int    `json:"grid_rows,omitzero"`
	Columns int    `json:"grid_columns,omitzero"`
	Hidden  bool   `json:"hidden,omitzero"`
}

func (t apiTab) compact() tab {
	return tab{t.Title, strconv.Itoa(t.ID), t.Grid.Rows, t.Grid.Columns, t.Hidden}
}

func (s apiSpreadsheet) result() (sdk.Result, error) {
	tabs := kit.Each(s.Tabs, func(sheet apiSheet) tab { return sheet.Properties.compact() })
	return sdk.JSON(struct {
		ID       string `json:"id"`
		Title    string `json:"title"`
		URL      string `json:"url"`
		TimeZone string `json:"time_zone,omitzero"`
		Tabs     []tab  `json:"tabs"`
	}{s.ID, s.Properties.Title, s.URL, s.Properties.TimeZone, tabs})
}

type spreadsheetRef struct {
	Spreadsheet string `json:"spreadsheet" doc:"Its ID or URL."`
}

func (c *connector) spreadsheet(ctx context.Context, ref string) (apiSpreadsheet, error) {
	id, err := fileID(ref)
	if err != nil {
		return apiSpreadsheet{}, err
	}
	return rest.Get[apiSpreadsheet](ctx, c.sheets, rest.Path("/v4/spreadsheets/%s", id), rest.Query("fields", spreadsheetFields))
}

func (c *connector) getSpreadsheet(ctx context.Context, in spreadsheetRef) (sdk.Result, error) {
	found, err := c.spreadsheet(ctx, in.Spreadsheet)
	if err != nil {
		return sdk.Result{}, err
	}
	return found.result()
}

type newSpreadsheet struct {
	Title string   `json:"title" doc:"Its title."`
	Tabs  []string `json:"tabs,omitzero" doc:"The names of its tabs."`
}

func (c *connector) createSpreadsheet(ctx context.Context, in newSpreadsheet) (sdk.Result, error) {
	var body apiSpreadsheet
	body.Properties.Title = in.Title
	for _, name := range in.Tabs {
		body.Tabs = append(body.Tabs, apiSheet{apiTab{Title: name}})
	}
	created, err := rest.Call[apiSpreadsheet](ctx, c.sheets, rest.Request{Path: "/v4/spreadsheets", Query: rest.Query("fields", spreadsheetFields), JSON: body})
	if err != nil {
		return sdk.Result{}, err
	}
	return created.result()
}

type newTab struct {
	spreadsheetRef
	Name string `json:"name" doc:"The tab's name."`
}

func (c *connector) addTab(ctx context.Context, in newTab) (sdk.Result, error) {
	id, err := fileID(in.Spreadsheet)
	if err != nil {
		return sdk.Result{}, err
	}
	type step struct {
		Add apiSheet `json:"addSheet"`
	}
	done, err := rest.Call[struct {
		Replies [1]step `json:"replies"`
	}](ctx, c.sheets, rest.Request{
		Path: rest.Path("/v4/spreadsheets/%s:batchUpdate", id),
		JSON: map[string][]step{"requests": {{apiSheet{apiTab{Title: in.Name}}}}},
	})
	return kit.Result(done.Replies[0].Add.Properties.compact(), err)
}
