package policy

import (
	"errors"

	"github.com/patchbay-mcp/patchbay/gateway/upstream"
	"github.com/patchbay-mcp/patchbay/workspace"
)

var (
	// ErrNotGranted refuses what the caller must not learn of. The call's Target has the reason.
	ErrNotGranted = errors.New("denied")
	// ErrStartOver has a call routed and checked anew, since much can change while a person decides.
	ErrStartOver = errors.New("start over")
)

// Ground is the kind of a refusal.
type Ground int

const (
	// Denied means that the call would be refused again.
	Denied Ground = iota
	// Limited means that the call may pass later.
	Limited
	// Waiting means that the call passes once it is approved.
	Waiting
	// Failed means that a control could not be applied, and that the call may pass later.
	Failed
)

// Refusal turns away a call of something that is granted.
type Refusal struct {
	Ground Ground
	// Message is for the caller.
	Message string
	// Reason is for the audit log, so it never quotes an argument.
	Reason string
}

func (r *Refusal) Error() string { return r.Message }

// Outcome is how the audit log records the refusal.
func (r *Refusal) Outcome() workspace.Outcome {
	switch r.Ground {
	case Limited:
		return workspace.Limited
	case Waiting:
		return workspace.Waiting
	case Failed:
		return workspace.Errored
	default:
		return workspace.Denied
	}
}

// unchecked is the error of a check that could not be made, so that the call was not sent.
func unchecked(err error) error { return &upstream.NotRunError{Cause: err} }
