package google

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

const docsAPI = "/v1/documents"

type apiDoc struct {
	Revision string      `json:"revisionId"`
	Tabs     []apiDocTab `json:"tabs"`
}

type apiDocTab struct {
	Properties struct {
		ID    string `json:"tabId"`
		Title string `json:"title"`
	} `json:"tabProperties"`
	Content struct {
		Body      apiSegment            `json:"body"`
		Headers   map[string]apiSegment `json:"headers"`
		Footers   map[string]apiSegment `json:"footers"`
		Footnotes map[string]apiSegment `json:"footnotes"`
	} `json:"documentTab"`
	Children []apiDocTab `json:"childTabs"`
}

// apiSegment is whatever holds paragraphs: a body, header, footer, footnote, cell or table of contents.
type apiSegment struct {
	Elements []apiElement `json:"content"`
}

// apiElement is a paragraph, a table or a table of contents. Its indexes count UTF-16 code units.
type apiElement struct {
	Start     int          `json:"startIndex"`
	End       int          `json:"endIndex"`
	Paragraph apiParagraph `json:"paragraph"`
	Table     struct {
		Rows []struct {
			Cells []apiSegment `json:"tableCells"`
		} `json:"tableRows"`
	} `json:"table"`
	Contents apiSegment `json:"tableOfContents"`
}

type apiParagraph struct {
	Pieces []struct {
		Run *struct {
			Text string `json:"content"`
		} `json:"textRun"`
	} `json:"elements"`
}

// text joins the runs, which end wherever the style changes.
func (p apiParagraph) text() string {
	var text strings.Builder
	for _, piece := range p.Pieces {
		if piece.Run == nil {
			// A picture or a chip keeps the words around it apart.
			text.WriteString("\n")
			continue
		}
		text.WriteString(piece.Run.Text)
	}
	return text.String()
}

// count returns how often a text occurs in the segment.
func (s apiSegment) count(text string) (n int) {
	for _, element := range s.Elements {
		n += strings.Count(element.Paragraph.text(), text)
		n += element.Contents.count(text)
		for _, row := range element.Table.Rows {
			for _, cell := range row.Cells {
				n += cell.count(text)
			}
		}
	}
	return n
}

// count returns how often a text occurs in the tab, without the tabs below it.
func (t apiDocTab) count(text string) int {
	n := t.Content.Body.count(text)
	for _, segments := range []map[string]apiSegment{t.Content.Headers, t.Content.Footers, t.Content.Footnotes} {
		for _, segment := range segments {
			n += segment.count(text)
		}
	}
	return n
}

// withChildren lists tabs and those below them, in the order that Docs shows.
func withChildren(tabs []apiDocTab) (all []apiDocTab) {
	for _, tab := range tabs {
		all = append(all, tab)
		all = append(all, withChildren(tab.Children)...)
	}
	return all
}

// chooseTabs returns the named tab, or with no name all of them.
func (d apiDoc) chooseTabs(name string) ([]apiDocTab, error) {
	tabs := withChildren(d.Tabs)
	if len(tabs) == 0 {
		return nil, errors.New("the document came from Google Docs without its tabs: try again")
	}
	if name == "" {
		return tabs, nil
	}
	tab, err := kit.Pick("tab", name, tabs, func(t apiDocTab) kit.Names { return kit.Names{ID: t.Properties.ID, Name: t.Properties.Title} })
	return []apiDocTab{tab}, err
}

type apiDocUpdate struct {
	Requests []apiDocRequest `json:"requests"`
	Control  struct {
		Revision string `json:"requiredRevisionId"`
	} `json:"writeControl"`
}

type apiDocUpdated struct {
	Replies []struct {
		Replace struct {
			Count int `json:"occurrencesChanged"`
		} `json:"replaceAllText"`
	} `json:"replies"`
}

// editDoc sends the requests that plan makes for the chosen tabs, to be applied only to the
// revision that it saw. If someone else writes first, it plans again for the newer revision.
func (c *connector) editDoc(ctx context.Context, file, tab string, plan func([]apiDocTab) ([]apiDocRequest, error)) (apiDocUpdated, error) {
	id, err := fileID(file)
	if err != nil {
		return apiDocUpdated{}, err
	}
	if tab == "" {
		tab = linkedDocTab(file)
	}
	path := rest.Path(docsAPI+"/%s", id)
	var update apiDocUpdate
	var refusal error
	for range maxAttempts {
		doc, err := rest.Get[apiDoc](ctx, c.docs, path, rest.Query("includeTabsContent", "true", "prettyPrint", "false"))
		if err != nil {
			return apiDocUpdated{}, err
		}
		if doc.Revision == "" {
			return apiDocUpdated{}, errors.New("this user may read the document but not edit it: ask its owner for access as an editor")
		}
		// Docs answers a stale revision with status 400, as it does any bad request. Only a new revision tells them apart.
		if doc.Revision == update.Control.Revision {
			return apiDocUpdated{}, refusal
		}
		tabs, err := doc.chooseTabs(tab)
		if err != nil {
			return apiDocUpdated{}, err
		}
		update.Control.Revision = doc.Revision
		update.Requests, err = plan(tabs)
		if err != nil {
			return apiDocUpdated{}, err
		}
		updated, err := rest.Call[apiDocUpdated](ctx, c.docs, rest.Request{Path: path + ":batchUpdate", JSON: update})
		if rest.As(err).Status != http.StatusBadRequest {
			return updated, err
		}
		refusal = err
	}
	return apiDocUpdated{}, errors.New("the document kept changing, so nothing was written: try again when the typing has paused")
}
