// Package budget cuts a tool's result down to what a model should get at once, keeps the whole of it, and
// answers the tool that reads on. Lengths and offsets count characters, which are Unicode code points.
package budget

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/internal/xstrings"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/diskspace"
)

// MetaCut is the member of _meta by which a program knows a result that was cut.
const MetaCut = "io.patchbay/cut"

// Store keeps whole results. It is a *workspace.ResultStore.
type Store interface {
	Keep(ctx context.Context, reader workspace.ResultReader, id string, result workspace.KeptResult) error
	Text(ctx context.Context, reader workspace.ResultReader, id string, offset, count int) (text string, total int, err error)
	Data(ctx context.Context, reader workspace.ResultReader, id string) (string, error)
}

// Budget is what one reader gets of a result at once.
type Budget struct {
	Store  Store
	Reader workspace.ResultReader
	// Limit holds for the text and for the structured content separately, since a model is given one or the other.
	Limit int
	// Tool is what the reader calls read_result.
	Tool string
	// MayRead, if set, narrows what the reader can read to some of the results that are kept for it.
	MayRead func(id string) bool
}

// Cut is what is left of a result that was over its budget.
type Cut struct {
	Result wire.Object
	// ID names the whole result, or is "" if that could not be kept.
	ID string
	// Characters is the length of the whole text or structured content, whichever is longer.
	Characters int
}

// Apply returns nil for a result that is within the budget. schema is the tool's output schema, or nil.
func (b Budget) Apply(ctx context.Context, result wire.Object, schema jsontext.Value) *Cut {
	whole := readResult(result)
	if xstrings.Fits(whole.text, b.Limit) && xstrings.Fits(whole.data, b.Limit) {
		return nil
	}
	kept := whole.toKeep()
	n := notice{tool: b.Tool, id: crypto.NewID("res"), kept: kept, characters: utf8.RuneCountInString(kept.Text)}
	// A call that has run is answered even if the store is full or down.
	if err := b.Store.Keep(ctx, b.Reader, n.id, kept); err != nil {
		slog.Error("cannot keep a result that is over its budget", "workspace", b.Reader.Workspace.Name, "error", err)
		n.id = ""
		n.diskIsFull = errors.Is(err, diskspace.ErrLow)
	}

	if !xstrings.Fits(whole.data, b.Limit) {
		n.dataIsCut = true
		result = result.With("structuredContent", shrink(whole.data, schema, b.Limit, n.withinData()))
		// Clients refuse a success that lacks the structured content which its tool has declared.
		n.markedFailed = schema != nil && !result.Has("structuredContent") && !result.True("isError")
	}
	if n.markedFailed {
		result = result.With("isError", jsontext.Value("true"))
	}
	n.shape = shapeOf(kept, min(b.Limit/5, maxShape))
	beginning := beginningOf(kept.Text, b.Limit-n.greatestLength())
	n.shown = utf8.RuneCountInString(beginning)
	result = result.With("content", whole.contentUpTo(beginning, n.text()))
	result = result.With("_meta", result.Object("_meta").With(MetaCut, n.meta()).JSON())
	return &Cut{Result: result, ID: n.id, Characters: max(n.characters, utf8.RuneCountInString(whole.data))}
}

// beginningOf returns up to room characters of a text. It ends with a line if that loses little.
func beginningOf(text string, room int) string {
	beginning := xstrings.First(text, room)
	lineEnd := strings.LastIndexByte(beginning, '\n') + 1
	if len(beginning) < len(text) && lineEnd > len(beginning)*9/10 {
		return beginning[:lineEnd]
	}
	return beginning
}

// notice tells a model that it has only part of a result, and how to get more.
type notice struct {
	tool, id string
	kept     workspace.KeptResult
	// shown is how many of the text's characters the model gets.
	shown, characters int
	// shape describes the result's JSON, if it has any.
	shape string

	dataIsCut, markedFailed, diskIsFull bool
}

func (n notice) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n\n[Cut: this is %d of %d characters.", n.shown, n.characters)
	if n.markedFailed {
		text.WriteString(" The call succeeded, but its data is too large to give.")
	} else if n.dataIsCut {
		text.WriteString(" The structured content is incomplete.")
	}
	if n.shape == "" {
		fmt.Fprintf(&text, " Lines in all: %d.", strings.Count(strings.TrimSuffix(n.kept.Text, "\n"), "\n")+1)
	} else {
		fmt.Fprintf(&text, " Shape: %s.", n.shape)
	}
	switch {
	case n.diskIsFull:
		text.WriteString(" The gateway's disk is too full to keep the rest, so ask the tool for less.]")
	case n.id == "":
		text.WriteString(" The gateway could not store the rest, so ask the tool for less.]")
	case n.shown == n.characters:
		fmt.Fprintf(&text, ` Read that with %s {"id":%q,"path":"$"}, or give it a longer "path" or a "search" too.]`, n.tool, n.id)
	case n.shape == "":
		fmt.Fprintf(&text, ` Read on with %s {"id":%q,"offset":%d}, or give it a "search".]`, n.tool, n.id, n.shown)
	default:
		fmt.Fprintf(&text, ` Read on with %s {"id":%q,"offset":%d}, or give it a "search" or a "path".]`, n.tool, n.id, n.shown)
	}
	return text.String()
}

// greatestLength is the most characters that the notice takes, however much of the text is shown.
func (n notice) greatestLength() (length int) {
	for _, shown := range []int{n.characters - 1, n.characters} {
		n.shown = shown
		length = max(length, utf8.RuneCountInString(n.text()))
	}
	return length
}

// withinData is the notice for a model that is given only the structured content.
func (n notice) withinData() string {
	if n.id == "" {
		return "Cut, and the rest was not kept."
	}
	return fmt.Sprintf("Cut. Read it all with %s, id %s.", n.tool, n.id)
}

func (n notice) meta() jsontext.Value {
	meta := wire.Object{{Name: "characters", Value: wire.Number(int64(n.characters))}, {Name: "offset", Value: wire.Number(int64(n.shown))}}
	if n.id != "" {
		meta = meta.With("id", wire.Quote(n.id))
	}
	return meta.JSON()
}
