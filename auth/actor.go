// Package auth says who is asking and what they may do: roles, passwords,
// sign-ins and one-time links. Below it are single sign-on and the OAuth server.
package auth

import (
	"cmp"
	"context"

	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Actor is who asks for an operation: a person, or the operator at the data folder.
type Actor struct {
	workspace.Person
	// Via names the interface, for the audit log.
	Via string
	// Memberships are the roles that the person has.
	Memberships []workspace.Membership
	// Pass is the sign-in or token that the actor came with, if any.
	Pass workspace.Pass

	// within is the scope of the operation that is running.
	within workspace.Scope
}

// LocalOperator is whoever can read the data folder.
var LocalOperator = Actor{Person: workspace.Person{ID: live.Operator, Operator: true}, Via: "api"}

// Role returns the actor's role in an organization or, unless it is "", one of its workspaces. An operator is every organization's owner.
func (a Actor) Role(org, workspaceName string) workspace.Role {
	if a.Operator {
		return workspace.Owner
	}
	return workspace.RoleIn(a.Memberships, org, workspaceName)
}

// IsPerson is false for the operator at the data folder.
func (a Actor) IsPerson() bool { return workspace.IsPerson(a.ID) }

// Label is how others see the actor.
func (a Actor) Label() string { return cmp.Or(a.Email, a.ID) }

type actorKey struct{}

// WithActor returns a context in which operations run as an actor.
func WithActor(ctx context.Context, a Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, a)
}

// ActorOf returns a context's actor. If it has none, that is the zero Actor, who may do nothing.
func ActorOf(ctx context.Context) Actor {
	a, _ := ctx.Value(actorKey{}).(Actor)
	return a
}
