package flow

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// rememberOutsideInput tells the guard against untrusted content of an input that no caller of ours wrote:
// a webhook's request, or another run's error. A flow that this run calls shares what it has read.
func (r *run) rememberOutsideInput(ctx context.Context) error {
	actor := r.stored.Actor
	if r.caller.Run != r.stored.ID || actor != webhookActor && actor != failureActor {
		return nil
	}
	content := func() jsontext.Value {
		parts := []jsontext.Value{r.input.value.JSON()}
		if r.request != nil {
			parts = append(parts, r.request.JSON())
		}
		return wire.Array(parts)
	}
	return r.service.untrusted.Remember(ctx, r.caller, "the "+actor+" that started flow "+r.stored.Flow, content)
}

// rememberOthersTurns takes a conversation's earlier turns for outside content, unless they are all its caller's own.
func rememberOthersTurns(s *step, name workspace.ConversationName, earlier []workspace.Exchange) error {
	if len(earlier) == 0 || live.IsIndividual(name.Owner) {
		return nil
	}
	content := func() jsontext.Value {
		var texts []jsontext.Value
		for _, turn := range earlier {
			texts = append(texts, wire.Quote(turn.Message), wire.Quote(turn.Answer))
		}
		return wire.Array(texts)
	}
	return s.service.untrusted.Remember(s.ctx, s.caller, "the memory of agent "+name.Node, content)
}
