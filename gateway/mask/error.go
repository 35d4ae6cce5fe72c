package mask

import (
	"errors"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

// maskedError stands for an error whose words were masked. It is still of the kinds that its cause is.
type maskedError struct {
	text string
	// causes has the server's masked reply, if there is one, before the error itself.
	causes []error
}

func (e *maskedError) Error() string   { return e.text }
func (e *maskedError) Unwrap() []error { return e.causes }

// Error masks the text of an error, and the server's reply that it wraps, if any. If nothing is found, the result is err itself.
func (m *Masker) Error(err error) (_ Found, masked error) {
	text, found := m.rewriteText([]byte(err.Error()))
	causes := []error{err}
	if reply, ok := errors.AsType[*wire.Error](err); ok {
		maskedReply, inReply := m.rewriteReply(reply)
		causes = []error{maskedReply, err}
		found |= inReply
	}
	if found == 0 {
		return nil, err
	}
	return m.named(found), &maskedError{string(text), causes}
}

func (m *Masker) rewriteReply(reply *wire.Error) (*wire.Error, kindSet) {
	members := reply.Object()
	if reply.Code != wire.CodeLegacyNeedsURL {
		masked, found := m.rewriteMessage(members, nil)
		return wire.ErrorOf(masked), found
	}
	// Its data has questions for a person, as a message does.
	data, inQuestions := m.rewriteMessage(members.Object("data"), nil)
	masked, found := m.rewriteMessage(members.With("data", nil), nil)
	return wire.ErrorOf(masked.With("data", data.JSON())), found | inQuestions
}
