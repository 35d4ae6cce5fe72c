package gateway

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/policy"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/cluster"
)

// state is the requestState that a modern client holds between rounds. It is
// sealed, because to the server all of the gateway's clients are one.
type state struct {
	Expires time.Time      `json:"expires"`
	Theirs  jsontext.Value `json:"theirs,omitzero"` // This is the server's own requestState.
	Parked  string         `json:"parked,omitzero"`
	Round   string         `json:"round,omitzero"` // This is the round of the call's approvals.
	// Outside spares the next round a question that the outside check has answered.
	Outside *policy.OutsideMemo `json:"outside,omitzero"`
}

var errBadState = wire.Errorf(wire.CodeInvalidParams, "the requestState has expired, was used already, or belongs to another request; start the call again")

var anyText = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true))

// requestStates seals and opens the states that modern clients hold.
type requestStates struct {
	keyrings *workspace.KeyringStore
	cluster  *cluster.Cluster
}

func (rs requestStates) seal(c *call, s state) jsontext.Value {
	s.Expires = time.Now().Add(AnswerTimeout)
	s.Outside = c.Outside
	plain, _ := json.Marshal(s, anyText)
	home := rs.cluster.Self()
	return wire.Quote(home + "." + rs.keyrings.Tokens().SealText(stateRecord(c)+home, plain))
}

func (rs requestStates) open(c *call) (s state, err error) {
	home, text, _ := strings.Cut(c.Params.Text("requestState"), ".")
	plain, err := rs.keyrings.Tokens().OpenText(stateRecord(c)+home, text)
	if err != nil {
		return s, errBadState
	}
	err = json.Unmarshal(plain, &s, anyText)
	if err != nil || time.Now().After(s.Expires) {
		return s, errBadState
	}
	return s, nil
}

// stateRecord binds a state to its key and to what was called.
func stateRecord(c *call) string {
	var server string
	if c.Target.Mount != nil {
		server = c.Target.Mount.Server().ID
	}
	return "request-state/" + c.Identity() + "/" + server + "/" + c.Method + "/" + c.Target.Item.Name
}

// StateHome returns the replica that a requestState comes from. Its server's process is there, and may be waiting.
func StateHome(requestState string) string {
	home, _, _ := strings.Cut(requestState, ".")
	return home
}
