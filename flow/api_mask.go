package flow

import (
	"errors"
	"maps"

	"github.com/patchbay-mcp/patchbay/flow/expr"
	"github.com/patchbay-mcp/patchbay/gateway/policy"
)

// masked applies the workspace's masking to how a run has ended. The note is for the audit record.
func (a *apiCall) masked(answer reply, failure error) (_ reply, note string, err error) {
	if a.mask == nil || !a.trigger.waits {
		return answer, "", failure
	}
	if failure != nil {
		note, err = a.mask.Failure(failure)
		return answer, note, err
	}
	given := answer.value
	if a.trigger.api.chat {
		given = expr.Text(answer.text())
	}
	value, note, err := a.mask.Value(given.JSON())
	if err != nil {
		return reply{}, note, err
	}
	if value != nil {
		answer.value = expr.Of(value)
		// The view would give the text as it was.
		answer.views = maps.Clone(answer.views)
		delete(answer.views, "text")
	}
	return answer, note, nil
}

// isWithheld reports whether masking has refused a run's answer.
func isWithheld(err error) bool {
	_, inStep := errors.AsType[*stepError](err)
	_, refused := errors.AsType[*policy.Refusal](err)
	return refused && !inStep
}
