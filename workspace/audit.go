package workspace

import (
	"cmp"
	"strings"
	"time"
)

// Outcome is how a call ended.
type Outcome string

// Only OK, Failed and Asked mean that the server answered with a result.
const (
	OK        Outcome = "ok"
	Failed    Outcome = "failed" // The result has isError.
	Asked     Outcome = "asked"  // The result asks the client for input.
	Errored   Outcome = "error"
	Denied    Outcome = "denied"
	Limited   Outcome = "limited" // A plan or a rate limit refused the call.
	Waiting   Outcome = "waiting" // The call still waited for approval when its caller was answered.
	Cancelled Outcome = "cancelled"
	TimedOut  Outcome = "timeout"
)

// Outcomes lists all outcomes.
var Outcomes = []Outcome{OK, Failed, Asked, Errored, Denied, Limited, Waiting, Cancelled, TimedOut}

// Refused reports whether the gateway itself turned the call away.
func (o Outcome) Refused() bool { return o == Denied || o == Limited || o == Waiting }

// ChangeMethod is the method in the record of a change to the installation.
const ChangeMethod = "change"

// AuditRecord is one call or change: who, what and how it went, but never its arguments or result.
type AuditRecord struct {
	ID AuditID   `json:"id,omitzero" doc:"No other record has it, and it never changes."`
	At time.Time `json:"at" doc:"When the call ended."`
	AuditSubject
	Micros   int64 `json:"duration_us"`
	BytesIn  int   `json:"bytes_in"`
	BytesOut int   `json:"bytes_out"`
	// ActorName is filled in on reading.
	ActorName string `json:"actor_name,omitzero" doc:"What a key is called, and whose it is, for as long as it exists."`
}

// Who returns the best name that there is for whoever made the call or change.
func (r AuditRecord) Who() string { return cmp.Or(r.ActorName, r.Person, r.Actor) }

// AuditSubject is the part of a record that many calls have in common.
type AuditSubject struct {
	Org       string  `json:"org"`
	Workspace string  `json:"workspace"`
	Actor     string  `json:"actor" doc:"A key's or a person's id, or operator, schedule or webhook."`
	Person    string  `json:"person,omitzero" doc:"The email address of whoever the actor acts for."`
	Via       string  `json:"via" doc:"The interface that was used."`
	Method    string  `json:"method"`
	Server    string  `json:"server"`
	Name      string  `json:"name" doc:"The tool or prompt, the resource's URI without its query, or what was changed."`
	Outcome   Outcome `json:"outcome" enum:"ok,failed,asked,error,denied,limited,waiting,cancelled,timeout"`
	Reason    string  `json:"reason,omitempty" doc:"The rule behind a denial, the kind of error, or what a change replaced with what."`
}

// byFlow reports whether a flow or a script of run_code made the call, and not a client.
func (s *AuditSubject) byFlow() bool { return strings.HasPrefix(s.Via, "flow:") || s.Via == "code" }
