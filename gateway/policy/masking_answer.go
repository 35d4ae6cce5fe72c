package policy

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/mask"
	"github.com/patchbay-mcp/patchbay/workspace/masking"
)

// AnswerMask masks what a flow answers over HTTP. That is no call, so it passes no result step.
type AnswerMask struct {
	masker  *mask.Masker
	refuses bool
}

// AnswerMaskFor returns nil if the caller's workspace does not mask results.
func AnswerMaskFor(caller live.Caller) (*AnswerMask, error) {
	v, err := caller.View()
	if err != nil || v.ResultMasker() == nil {
		return nil, err
	}
	return &AnswerMask{v.ResultMasker(), v.Options.Masking.Action == masking.Refuse}, nil
}

// Value returns the masked answer, and a note for the audit record. Both are empty if nothing was found.
func (m *AnswerMask) Value(answer jsontext.Value) (masked jsontext.Value, note string, _ error) {
	masked, found := m.masker.JSON(answer)
	switch {
	case found == nil:
		return nil, "", nil
	case m.refuses:
		refusal := refuseResult(found)
		return nil, refusal.Reason, fmt.Errorf("the flow ran, but its result is withheld: %w", refusal)
	}
	return masked, maskedIn("result", found), nil
}

// Failure returns a note for the audit record, which is "" if nothing was found, and the masked error.
func (m *AnswerMask) Failure(err error) (note string, masked error) {
	found, masked := m.masker.Error(err)
	if found == nil {
		return "", err
	}
	return maskedIn("error", found), masked
}
