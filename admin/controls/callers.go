package controls

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
	"github.com/patchbay-mcp/patchbay/internal/xstrings"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// callerFinder finds a workspace's caller by whatever an admin knows of it.
type callerFinder struct {
	keyStore    *workspace.KeyStore
	peopleStore *workspace.PeopleStore
}

func newCallerFinder(p *admin.Parts) callerFinder {
	return callerFinder{keyStore: p.Store.Keys, peopleStore: p.Store.People}
}

// nobody has the form of a person's id, and belongs to no one.
const nobody = "usr_"

// actorID returns the id of a person or of one of the workspace's keys. An address is never taken for a key's name while a person has it.
// Whoever is unknown is then refused in the same words as someone outside the workspace.
func (s callerFinder) actorID(ctx context.Context, w workspace.Workspace, given string) (string, error) {
	if person, err := s.peopleStore.Find(ctx, given); !errors.Is(err, workspace.ErrNotFound) {
		return person.ID, err
	}
	if key, err := s.keyStore.Find(ctx, w.Org, given); !errors.Is(err, workspace.ErrNotFound) {
		return key.ID, err
	}
	keys, err := s.keyStore.OfWorkspace(ctx, w)
	if err != nil {
		return "", err
	}
	keys = slices.DeleteFunc(keys, func(k workspace.Key) bool { return !strings.EqualFold(k.Label(), given) })
	switch len(keys) {
	case 0:
		return nobody, nil
	case 1:
		return keys[0].ID, nil
	}
	ids := xslices.Map(keys, func(k workspace.Key) string { return k.ID })
	return "", workspace.InField("as", workspace.Invalid("%d keys have that name; give one of the ids %s", len(keys), xstrings.Some(ids, 5)))
}
