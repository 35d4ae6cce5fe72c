package notion

import (
	"net/url"
	"strconv"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

// paging is the arguments of a tool that lists.
type paging struct {
	Limit  int    `json:"limit" default:"25" min:"1" max:"100" doc:"The most to return."`
	Cursor string `json:"cursor,omitzero" doc:"A next_cursor."`
}

// window is paging as a request's body has it.
type window struct {
	Limit  int    `json:"page_size"`
	Cursor string `json:"start_cursor,omitzero"`
}

func (p paging) query() url.Values {
	return rest.Query("page_size", strconv.Itoa(p.Limit), "start_cursor", p.Cursor)
}

type list[T any] struct {
	Results    []T    `json:"results"`
	NextCursor string `json:"next_cursor"`
	Status     struct {
		Type string `json:"type"`
	} `json:"request_status"`
}

type listing[T any] struct {
	Results    []T    `json:"results"`
	NextCursor string `json:"next_cursor,omitzero"`
	Incomplete string `json:"incomplete,omitzero"`
}

func present[T, Shown any](found list[T], show func(T) Shown) listing[Shown] {
	out := listing[Shown]{Results: kit.Each(found.Results, show), NextCursor: found.NextCursor}
	if found.Status.Type == "incomplete" {
		out.Incomplete = "More match than Notion will list (10,000 for a query). Narrow the request to reach the rest."
	}
	return out
}
