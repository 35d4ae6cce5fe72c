package flow

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/flow/model"
	"github.com/patchbay-mcp/patchbay/gateway/budget"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/internal/xstrings"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// defaultAgentBudget is how many characters of a result a model gets at once, unless the workspace has a budget.
const defaultAgentBudget = 100_000

// agentBudget cuts what an agent's tools answer, just before its model gets that. The nodes and the code that
// make the calls get whole results. A call's checkpoint names what was kept, so a replay can read on as well.
type agentBudget struct {
	budget.Budget
	// kept has the ids of the results that this model has been given, which are all that it may read.
	kept []string
}

func newAgentBudget(s *step, tools []agentTool) (*agentBudget, error) {
	v, err := s.caller.View()
	if err != nil {
		return nil, err
	}
	isTaken := func(name string) bool {
		return slices.ContainsFunc(tools, func(t agentTool) bool { return t.Name == name })
	}
	b := &agentBudget{}
	b.Budget = budget.Budget{
		Store:   patientResults{s.service.resultStore, s},
		Reader:  workspace.ResultReader{Workspace: s.caller.Workspace(), Caller: s.caller.Actor(), IsAgent: true},
		Limit:   cmp.Or(v.Options.Budget.MaxResult, defaultAgentBudget),
		Tool:    budget.ToolName(isTaken),
		MayRead: func(id string) bool { return slices.Contains(b.kept, id) },
	}
	return b, nil
}

// contentOf returns what the model gets of a result: one text, and its pictures. If that was cut, it returns the id of the whole too.
func (b *agentBudget) contentOf(ctx context.Context, result wire.Object) (content []model.Part, kept string) {
	parts := partsOf(result)
	text := model.Message{Content: parts}.Text()
	if !xstrings.Fits(text, b.Limit) {
		cut := b.Apply(ctx, wire.TextResult(text, false).With("structuredContent", result.Get("structuredContent")), nil)
		text = model.Message{Content: partsOf(cut.Result)}.Text()
		kept = cut.ID
	}
	pictures := slices.DeleteFunc(parts, func(part model.Part) bool { return part.ImageURL == "" })
	return append([]model.Part{{Text: text}}, pictures...), kept
}

// reader returns read_result as a tool of the agent.
func (b *agentBudget) reader() agentTool {
	return agentTool{toolDefinedBy(budget.Definition(b.Tool)), func(ctx context.Context, s *step, arguments jsontext.Value) (wire.Object, error) {
		return despiteOutages(s, func() (wire.Object, error) { return b.Read(ctx, arguments) })
	}}
}

// release lets the kept results expire soon, once the model has answered.
func (b *agentBudget) release(s *step) {
	if len(b.kept) == 0 {
		return
	}
	if err := s.service.resultStore.Release(s.ctx, b.kept); err != nil {
		slog.Warn("an agent's results stay for longer than they are needed", "error", err)
	}
}

// patientResults has a queued run wait out an outage of the store, so that it loses none of a result.
type patientResults struct {
	*workspace.ResultStore
	step *step
}

func (p patientResults) Keep(ctx context.Context, reader workspace.ResultReader, id string, result workspace.KeptResult) error {
	_, err := despiteOutages(p.step, func() (struct{}, error) { return struct{}{}, p.ResultStore.Keep(ctx, reader, id, result) })
	return err
}
