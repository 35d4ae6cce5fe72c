// Package admin is what all operations share: how one is defined, checked,
// recorded, served over REST and called. The operations themselves are in the
// packages below, one for each area. The CLI, the REST API and the console all
// run them from here.
package admin

import (
	"context"
	"net/http"

	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Most routes start with one of these paths.
const (
	OrgPath       = "/orgs/{org}"
	ServerPath    = OrgPath + "/servers/{server}"
	WorkspacePath = OrgPath + "/workspaces/{workspace}"
	GrantPath     = WorkspacePath + "/grants/{server}"
)

// Route says what an operation is called, where it is served and who may ask for it.
type Route struct {
	// ID is the operation's name in the REST description. Generated clients depend on it, so it never changes.
	ID           string
	Access       auth.Access
	Method, Path string
	// Summary is the title in the REST description. The audit log shows it as the name of a change.
	Summary string
	Traits  Traits
	// Scope, if set, opens the operation to tokens that are limited to it.
	Scope workspace.Scope
}

// Traits say how an operation differs from a quick one that only reads. They are combined with |.
type Traits uint

const (
	// Recorded marks a change, which the audit log gets a record of. Calls and the use of files make their own.
	Recorded Traits = 1 << iota
	// Slow marks an operation that waits for a server, a stream or another host, or takes longer as the data grows.
	Slow
	// Grows marks a change that can be repeated without end, and so is refused on a disk that is nearly full.
	Grows
	// Urgent marks a change that must work on a full disk: it takes access away, or lets in the person who would. Every DELETE counts as one.
	Urgent
	// Unconditional marks a change that is made even if it cannot be recorded.
	Unconditional
	// Calls marks an operation that can call tools, and so queue runs of flows.
	Calls
	// RawArguments marks an operation whose body holds a tool's arguments, which are passed on undecoded.
	RawArguments
)

// Has reports whether the route has a trait.
func (r Route) Has(trait Traits) bool { return r.Traits&trait != 0 }

func (r Route) isUrgent() bool { return r.Has(Urgent) || r.Method == http.MethodDelete }

// Operation is one thing that can be asked of an installation. In says by its
// tags which fields are in the path and the query, and its Body is the request's.
type Operation[In, Out any] struct{ Route }

// Group is the operations that are methods of one type.
type Group[Subject any] struct {
	binders []func(Subject) Handler
}

// Define adds an operation to a group, and returns it for clients to run.
func Define[Subject, In, Out any](group *Group[Subject], method func(Subject, context.Context, *In) (Out, error), route Route) Operation[In, Out] {
	group.binders = append(group.binders, func(subject Subject) Handler {
		run := func(ctx context.Context, in *In) (Out, error) { return method(subject, ctx, in) }
		return handler[In, Out]{route, run}
	})
	return Operation[In, Out]{route}
}

// Handlers returns the group's operations, ready to run on a value of its type.
func (g *Group[Subject]) Handlers(subject Subject) []Handler {
	handlers := make([]Handler, len(g.binders))
	for i, bind := range g.binders {
		handlers[i] = bind(subject)
	}
	return handlers
}

// None is the input of an operation that needs none.
type None struct{}

// Done is the output of an operation that has nothing to say.
type Done struct {
	OK bool `json:"ok"`
}

// DoneUnless returns the output of an operation that has nothing to say but its error.
func DoneUnless(err error) (Done, error) { return Done{OK: err == nil}, err }
