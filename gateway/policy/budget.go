package policy

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/budget"
	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Budgets cuts the results that are longer than a workspace's clients may be given, and lets them read on.
type Budgets struct{ Store *workspace.ResultStore }

// limitFor returns a caller's budget, or 0 if it has none. Flows and code are programs, and get whole
// results. An agent among them has its own budget, which also covers its tools that are no calls.
func limitFor(c live.Caller) int {
	v, err := c.View()
	if err != nil || c.Depth > 0 {
		return 0
	}
	return v.Options.Budget.MaxResult
}

func (b Budgets) of(c live.Caller) budget.Budget {
	return budget.Budget{
		Store:  b.Store,
		Reader: workspace.ResultReader{Workspace: c.Workspace(), Caller: c.Actor()},
		Limit:  max(limitFor(c), workspace.MinResultBudget), // The budget may have been removed this instant.
		Tool:   readerName(c),
	}
}

// cut is the result step.
func (b Budgets) cut(ctx context.Context, c *Call, result wire.Object) (wire.Object, error) {
	if !c.mayExceedBudget(result.Size()) {
		return result, nil
	}
	var schema jsontext.Value
	if c.Target.Item.Fields.Has("outputSchema") {
		schema = c.Target.Item.Fields.Get("outputSchema")
	}
	if cut := b.apply(ctx, c, "result", result, schema); cut != nil {
		return cut, nil
	}
	return result, nil
}

// cutError is the error step. Clients give an error's message to their model as they would a result.
func (b Budgets) cutError(ctx context.Context, c *Call, answer *wire.Error) (*wire.Error, error) {
	if !c.mayExceedBudget(len(answer.Message)) {
		return answer, nil
	}
	cut := b.apply(ctx, c, "error", wire.TextResult(answer.Message, true), nil)
	if cut == nil {
		return answer, nil
	}
	blocks, _ := wire.ParseArray(cut.Get("content")) // A text that is cut shares one block with its notice.
	block, _ := wire.ParseObject(blocks[0])
	return wire.ErrorOf(answer.Object().With("message", block.Get("text"))), nil
}

// mayExceedBudget is false if the caller gets an answer of so many bytes whole.
func (c *Call) mayExceedBudget(size int) bool {
	if !c.ForModel || c.Method != wire.CallTool {
		return false
	}
	limit := limitFor(c.Caller)
	return limit > 0 && size > limit && !mayBeForPage(c)
}

// apply returns what is left of a result, or nil if it is within the budget. The call's note names it with the noun.
func (b Budgets) apply(ctx context.Context, c *Call, noun string, result wire.Object, schema jsontext.Value) wire.Object {
	callers := b.of(c.Caller)
	cut := callers.Apply(ctx, result, schema)
	if cut == nil {
		return nil
	}
	note := fmt.Sprintf("its %s of %d characters was cut to %d", noun, cut.Characters, callers.Limit)
	if cut.ID == "" {
		note += ", and the rest could not be kept"
	}
	c.note(note)
	return cut.Result
}

// mayBeForPage reports whether an app's page may get the result. A page is a program, and a host does not say which calls are its page's.
func mayBeForPage(c *Call) bool {
	if !c.AppsHost || c.Target.Mount == nil || c.Target.Item.ModelOnly && !c.Target.Item.HasPage() {
		return false
	}
	offer := c.Target.Mount.OfferTo(c.Client)
	return offer != nil && offer.HasApp
}

func forecastBudget(c *Call) string {
	limit := limitFor(c.Caller)
	if limit == 0 || mayBeForPage(c) {
		return ""
	}
	return fmt.Sprintf("a result of over %d characters is cut for a model, which reads on with %s", limit, readerName(c.Caller))
}

// Read answers a call of read_result.
func (b Budgets) Read(ctx context.Context, c live.Caller, req *live.Request) (wire.Object, error) {
	result, err := b.of(c).Read(ctx, req.Params.Get("arguments"))
	if err != nil {
		return nil, fmt.Errorf("the gateway cannot read the kept result: %w", err)
	}
	return result, nil
}

var usualReader = sync.OnceValue(func() *listing.Index { return indexReader(budget.ReadResult) })

func indexReader(name string) *listing.Index {
	return listing.OfTools([]jsontext.Value{budget.Definition(name)})
}

// Reader returns an index of read_result alone, or nil for a caller whose results are never cut.
func Reader(c live.Caller) *listing.Index {
	if limitFor(c) == 0 {
		return nil
	}
	if name := readerName(c); name != budget.ReadResult {
		return indexReader(name)
	}
	return usualReader()
}

// readerName leaves the name to a flow that has it, or to the tool of the caller's one server.
func readerName(c live.Caller) string {
	var others *listing.Index
	if v, err := c.View(); err == nil && c.Server == "" {
		others = v.LocalTools
	} else if mounts, _ := c.Mounts(); len(mounts) > 0 {
		others = mounts[0].Shared.SeenBy(c.Client).Index()
	}
	return budget.ToolName(func(name string) bool { return others != nil && others.ByName[listing.Tools][name] != nil })
}
