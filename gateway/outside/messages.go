package outside

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/internal/xstrings"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// maxReason is how many characters of a refusal's reason reach the caller.
const maxReason = 1000

// Subject is what a question is about. It is the request's type, and the name of the member that holds the value.
type Subject string

// These are the subjects. Error is a server's protocol error, which it gives in place of a result.
const (
	Arguments Subject = "arguments"
	Result    Subject = "result"
	Error     Subject = "error"
	Test      Subject = "test"
)

// Question is what a webhook is sent.
type Question struct {
	About Subject
	// Value has the bytes that the caller or the server wrote, with what other controls have changed.
	Value jsontext.Value
	// CallID is the same in the questions about one call.
	CallID             string
	Workspace          workspace.Workspace
	Actor, Person, Via string
	// Name is what the workspace's clients call the tool, prompt or resource. Server is "" for a flow and for code.
	Method, Server, Name string
}

func (q Question) encode() []byte {
	var fields wire.Object
	add := func(name, value string) {
		if value != "" {
			fields = append(fields, wire.Member{Name: name, Value: wire.Quote(value)})
		}
	}
	add("type", string(q.About))
	add("call", q.CallID)
	add("org", q.Workspace.Org.Name)
	add("workspace", q.Workspace.Name)
	add("actor", q.Actor)
	add("person", q.Person)
	add("via", q.Via)
	add("method", q.Method)
	add("server", q.Server)
	add("name", q.Name)
	return fields.With(string(q.About), q.Value).JSON()
}

// Verdict is what a webhook has answered. The zero value passes.
type Verdict struct {
	// Changed takes the place of the value that was asked about, unless it is nil.
	Changed wire.Object
	Refused bool
	// Reason is the webhook's own words for a refusal, or "". It may quote the value.
	Reason string
}

// parseVerdict accepts only what says in so many words what is to be done. A wrong URL may well answer 200.
func parseVerdict(answer []byte, about Subject) (Verdict, error) {
	fields, err := wire.ParseObject(answer)
	if err != nil || fields.Unambiguous() != nil {
		return Verdict{}, errors.New("its answer is not a JSON object with each key once")
	}
	switch fields.Text("action") {
	case "pass":
		return Verdict{}, nil
	case "refuse":
		reason := strings.TrimSuffix(strings.TrimSpace(fields.Text("reason")), ".")
		return Verdict{Refused: true, Reason: xstrings.First(reason, maxReason)}, nil
	case "change":
		return parseChange(fields.Get(string(about)), about)
	default:
		return Verdict{}, errors.New(`its answer has no "action" of "pass", "change" or "refuse"`)
	}
}

func parseChange(value jsontext.Value, about Subject) (Verdict, error) {
	value = slices.Clone(value)
	// Compacting keeps digits, escapes and order. It takes out the line breaks that would end a message on stdio.
	err := value.Compact()
	changed, _ := wire.ParseObject(value)
	if err != nil || !wire.IsObject(value) || changed.Unambiguous() != nil {
		return Verdict{}, fmt.Errorf(`its "change" has no object %q with each key once`, about)
	}
	if changed == nil {
		changed = wire.Object{}
	}
	return Verdict{Changed: changed}, nil
}
