package auth

import (
	"context"
	"crypto/subtle"
	"errors"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/workspace"
)

// Actors finds out who is asking, and what roles they have.
type Actors struct {
	orgStore       *workspace.OrgStore
	passStore      *workspace.PassStore
	peopleStore    *workspace.PeopleStore
	workspaceStore *workspace.WorkspaceStore
	token          string
}

// NewActors returns the actors of a store. token is the data folder's, whose holder is the LocalOperator.
func NewActors(store *workspace.Store, token string) *Actors {
	return &Actors{
		orgStore:       store.Orgs,
		passStore:      store.Passes,
		peopleStore:    store.People,
		workspaceStore: store.Workspaces,
		token:          token,
	}
}

// ErrSignedOut means that a sign-in or an administration token is not, or no longer, good.
var ErrSignedOut = errors.New("the token is unknown, expired or revoked")

// Authenticate returns the actor behind a browser's sign-in or an administration token, with the roles that they have now.
func (s *Actors) Authenticate(ctx context.Context, token string, kind workspace.PassKind) (Actor, error) {
	if kind == workspace.AdminToken && subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) == 1 {
		return LocalOperator, nil
	}
	pass, err := s.passStore.ByToken(ctx, token)
	if err != nil {
		return Actor{}, signedOutIfGone(err)
	}
	if pass.Kind != kind {
		return Actor{}, ErrSignedOut
	}
	return s.bearerOf(ctx, pass)
}

// Refresh returns an actor with the rights that they have now, for a request that has waited. It fails if their token is gone.
func (s *Actors) Refresh(ctx context.Context, a Actor) (Actor, error) {
	if a.Pass.ID == "" { // It is the data folder's token.
		return a, nil
	}
	pass, err := s.passStore.ByID(ctx, a.Pass.ID)
	if err != nil {
		return Actor{}, signedOutIfGone(err)
	}
	actor, err := s.bearerOf(ctx, pass)
	return actor.Within(a.within), err
}

func (s *Actors) bearerOf(ctx context.Context, pass workspace.Pass) (Actor, error) {
	actor, err := s.Find(ctx, pass.PersonID)
	if err != nil {
		return Actor{}, signedOutIfGone(err)
	}
	if actor.Lapsed() {
		return Actor{}, ErrSignedOut
	}
	actor.Pass = pass
	if pass.Kind == workspace.SignIn {
		actor.Via = "console"
	}
	return actor, nil
}

// signedOutIfGone tells a token or person that is gone from a store that failed.
func signedOutIfGone(err error) error {
	if errors.Is(err, workspace.ErrNotFound) {
		return ErrSignedOut
	}
	return err
}

// Find returns a person as an actor. The empty id stands for the operator at the data folder.
func (s *Actors) Find(ctx context.Context, personID string) (Actor, error) {
	if personID == "" {
		return LocalOperator, nil
	}
	person, err := s.peopleStore.Find(ctx, personID)
	if err != nil {
		return Actor{}, err
	}
	memberships, err := s.peopleStore.MembershipsOf(ctx, personID)
	if err != nil {
		return Actor{}, err
	}
	return Actor{Person: person, Via: LocalOperator.Via, Memberships: memberships}, nil
}

// WorkspacesOf returns the workspaces that an actor has a role in, in every organization.
func (s *Actors) WorkspacesOf(ctx context.Context, a Actor) ([]workspace.Workspace, error) {
	orgs, err := s.orgStore.List(ctx)
	if err != nil {
		return nil, err
	}
	var theirs []workspace.Workspace
	for _, org := range orgs {
		if a.Role(org.Name, "") == workspace.NoRole {
			continue
		}
		found, err := s.workspaceStore.List(ctx, org)
		if err != nil {
			return nil, err
		}
		theirs = append(theirs, found...)
	}
	return slices.DeleteFunc(theirs, func(w workspace.Workspace) bool { return a.Role(w.Org.Name, w.Name) == workspace.NoRole }), nil
}

// Holder returns the id of the person whom a new key or token is for, which is "" for the operator's own.
func (s *Actors) Holder(ctx context.Context, email string) (string, error) {
	a := ActorOf(ctx)
	switch {
	case email == "" && !a.IsPerson():
		return "", nil
	case email == "" || strings.EqualFold(email, a.Email):
		return a.ID, nil
	case !a.Operator:
		return "", workspace.Forbidden("only the operator can do that for someone else")
	}
	person, err := s.peopleStore.Find(ctx, email)
	return person.ID, err
}
