package jira

import (
	"context"
	"fmt"
	"net/url"
	"strconv"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

type board struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	Type string `json:"type"`
}

type boardRef struct {
	Board string `json:"board" doc:"The board's name or ID."`
}

type boardsInput struct {
	Project string `json:"project,omitzero" doc:"A project's key."`
	Name    string `json:"name,omitzero" doc:"Text in the board's name."`
	paging
}

func (c *connector) listBoards(ctx context.Context, in boardsInput) (sdk.Result, error) {
	return kit.Result(getPage[board](ctx, c, agile("/board"), url.Values{"projectKeyOrId": {in.Project}, "name": {in.Name}}, in.paging))
}

func (c *connector) boardID(ctx context.Context, wanted string) (int64, error) {
	if isNumber(wanted) {
		return strconv.ParseInt(wanted, 10, 64)
	}
	boards, err := getAll[board](ctx, c, agile("/board"), url.Values{"name": {wanted}})
	if err != nil {
		return 0, err
	}
	if len(boards) == 0 {
		return 0, fmt.Errorf("no board is named %q: see list_boards", wanted)
	}
	picked, err := kit.Pick("board", wanted, boards, func(b board) kit.Names { return kit.Names{ID: fmt.Sprint(b.ID), Name: b.Name} })
	return picked.ID, err
}
