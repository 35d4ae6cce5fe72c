package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Operator is the actor of calls made with the data folder's administration token.
const Operator = "operator"

// ErrBadKey does not say which it is, to whoever tries keys.
var ErrBadKey = errors.New("the key is unknown, expired or revoked; `patchbay key create` makes one")

// ErrUnchecked is the kind of a Resolver's failure that the token's holder may read, and that says nothing about the token.
var ErrUnchecked = errors.New("the token cannot be checked")

// Bearer is whom a token stands for.
type Bearer struct {
	WorkspaceID string
	// Actor is a key's or a person's id.
	Actor string
	// Expires, unless zero, is when the token does. Its actor may end sooner.
	Expires time.Time
}

// Resolver reads the tokens that are not keys, such as OAuth's. It returns ErrBadKey for one that is not good.
// place is the ORG/WORKSPACE that the request names, or "". Only a JWT's answer may depend on it.
type Resolver func(ctx context.Context, token, place string) (Bearer, error)

// IsJWT tells one by its form: three parts, the first a JSON object in base64.
func IsJWT(token string) bool { return strings.HasPrefix(token, "e") && strings.Count(token, ".") == 2 }

// SetResolver must be called before the first call.
func (g *Gateway) SetResolver(resolve Resolver) { g.resolve = resolve }

// known is a token that has been looked up.
type known struct {
	client  *Client
	expires time.Time
}

// Authenticate returns the client of a workspace key or access token, or ErrBadKey.
// path is the request's, such as /mcp/ORG/WORKSPACE.
func (g *Gateway) Authenticate(ctx context.Context, token, path string) (*Client, error) {
	if err := g.store.CutOff(); err != nil {
		return nil, err
	}
	var place string
	name := token
	if IsJWT(token) { // which may be good for several workspaces
		if parts := strings.SplitN(strings.ToLower(path), "/", 5); len(parts) > 3 {
			place = parts[2] + "/" + parts[3]
		}
		name += "." + place
	}
	hash := crypto.HashToken(name)
	if cached, ok := g.tokens.Load(hash); ok {
		if k := cached.(*known); k.client.good() && (k.expires.IsZero() || time.Now().Before(k.expires)) {
			return k.client, nil
		}
	}
	// Wrong tokens are turned away before the lock, so that they delay nobody.
	epoch := g.tokenEpoch.Load()
	bearer, err := g.identify(ctx, token, place, hash)
	var c *Client
	if err == nil {
		c, err = g.as(ctx, bearer.WorkspaceID, bearer.Actor)
	}
	if errors.Is(err, workspace.ErrNotFound) {
		return nil, ErrBadKey
	} else if err != nil {
		return nil, err
	}
	g.remember(hash, &known{c, bearer.Expires}, epoch)
	return c, nil
}

func (g *Gateway) identify(ctx context.Context, token, place string, hash crypto.Hash) (Bearer, error) {
	if g.resolve != nil && !strings.HasPrefix(token, workspace.KeyPrefix+"_") {
		return g.resolve(ctx, token, place)
	}
	key, err := g.store.KeyByHash(ctx, hash)
	return Bearer{WorkspaceID: key.WorkspaceID, Actor: key.ID}, err
}

// remember keeps a token for as long as it and its client last, unless tokens were revoked since the epoch.
func (g *Gateway) remember(hash crypto.Hash, k *known, epoch int64) {
	forget := func() { g.tokens.CompareAndDelete(hash, k) }
	if g.tokens.Store(hash, k); g.tokenEpoch.Load() != epoch {
		forget()
	}
	if stop := context.AfterFunc(k.client.ctx, forget); !k.expires.IsZero() {
		time.AfterFunc(time.Until(k.expires), func() { stop(); forget() })
	}
}

// As returns an actor's client in a workspace, which has that workspace's
// grants and no more. A key must still be good, and a person still belong there.
func (g *Gateway) As(ctx context.Context, w workspace.Workspace, actor string) (*Client, error) {
	return g.as(ctx, w.ID, actor)
}

func (g *Gateway) as(ctx context.Context, workspaceID, actor string) (*Client, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	sp, err := g.loadSpace(workspaceID)
	if err != nil {
		return nil, err
	}
	if c := sp.clients[actor]; c != nil && c.good() {
		return c, nil
	} else if c != nil {
		c.End()
	}
	delete(sp.clients, actor)
	p, expires, err := g.standing(ctx, sp, actor)
	if err != nil {
		return nil, err
	}
	c := newClient(sp, p)
	c.expireAt(expires)
	sp.clients[actor] = c
	return c, nil
}

var errLapsed = workspace.Refuse(workspace.ErrNotFound, "the key or person has expired, or is no longer in the workspace")

// standing reads who an actor is in a workspace, and until when.
func (g *Gateway) standing(ctx context.Context, sp *space, actor string) (p *principal, expires time.Time, err error) {
	p, belongs := &principal{actor: actor}, true
	switch {
	case workspace.IsKey(actor):
		var key workspace.Key
		key, err = g.store.KeyByID(ctx, actor)
		p.person, p.email, p.creator, expires, belongs = key.PersonID, key.Email, key.CreatedBy, key.GoodUntil(), key.WorkspaceID == sp.ID
		p.rate = key.Rate
	case workspace.IsPerson(actor):
		person, failed := g.store.Person(ctx, actor)
		var held []workspace.Membership
		held, err = g.store.MembershipsOf(ctx, actor)
		p.person, p.email, expires, err = person.ID, person.Email, person.LapsesAt, cmp.Or(failed, err)
		belongs = person.Operator || workspace.RoleIn(held, sp.Org.Name, sp.Name) != workspace.NoRole
	}
	if err == nil && (!belongs || !expires.IsZero() && time.Now().After(expires)) {
		err = errLapsed
	}
	return p, expires, err
}

// reviewClients ends, or extends, the clients of the keys and people that have changed. It needs the lock.
func (g *Gateway) reviewClients(change workspace.Change) {
	if change.Tokens || change.Settings {
		g.tokenEpoch.Add(1)
		g.tokens.Clear()
	}
	if len(change.Keys)+len(change.People) == 0 && !change.CutOff {
		return
	}
	named := map[string]bool{}
	for _, actor := range slices.Concat(change.Keys, change.People) {
		named[actor] = true
	}
	for _, sp := range g.spaces {
		for actor, c := range sp.clients {
			if revocable := workspace.IsKey(actor) || c.person != ""; !revocable || !change.CutOff && !named[actor] && !named[c.person] {
				continue
			}
			if !change.CutOff {
				if p, expires, err := g.standing(g.ctx, sp, actor); err == nil && p.email == c.email {
					c.expireAt(expires)
					continue
				}
			}
			c.End()
			delete(sp.clients, actor)
		}
	}
}
