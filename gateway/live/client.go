package live

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Operator is the actor of calls made with the data folder's administration token.
const Operator = "operator"

// IsIndividual reports whether an actor is one key, one person or the operator. An actor such as webhook stands for many.
func IsIndividual(actor string) bool {
	return workspace.IsKey(actor) || workspace.IsPerson(actor) || actor == Operator
}

// Client is one user of a workspace: a session, or all that a key does outside sessions.
type Client struct {
	id string
	*principal
	workspace *Workspace
	// root is the key's own client, from which its sessions are made.
	root *Client
	ctx  context.Context
	end  context.CancelFunc

	// A session has these for what its server asks between calls.
	capabilities jsontext.Value
	ask          AskFunc
	// answers says that the session takes elicitation or sampling requests.
	answers bool

	mu      sync.Mutex
	streams []*Stream
}

// principal is who a key's clients all are.
type principal struct {
	// actor is a key's or a person's id, or a name such as operator.
	actor string
	// person and email are empty for a shared key.
	person, email string
	// creator is the person who made the key.
	creator string
	rate    workspace.Rate
	// expires is in Unix microseconds, or 0 for never.
	expires atomic.Int64
	expiry  *time.Timer
	// names can change while the clients live. It is nil for an actor that is neither a key nor a person.
	names atomic.Pointer[Names]
}

// Names are what a client's person and key are called. Either may be empty.
type Names struct{ Person, Key string }

// AskFunc puts a server's question to a client and waits for the answer.
type AskFunc = func(ctx context.Context, method string, params wire.Object) (wire.Object, error)

func newClient(w *Workspace, p *principal) *Client {
	c := &Client{id: p.actor, principal: p, workspace: w}
	c.root = c
	c.ctx, c.end = context.WithCancel(w.ctx)
	return c
}

// expireAt needs the lock of the clients.
func (c *Client) expireAt(at time.Time) {
	if c.expiry != nil {
		c.expiry.Stop()
	}
	c.expires.Store(0)
	if !at.IsZero() {
		c.expires.Store(at.UnixMicro())
		c.expiry = time.AfterFunc(time.Until(at), c.end)
	}
}

// Good reports whether the client may still be used. It asks the wall clock too, because timers stand still while a laptop sleeps.
func (c *Client) Good() bool {
	expires := c.expires.Load()
	return c.ctx.Err() == nil && (expires == 0 || time.Now().UnixMicro() < expires)
}

// Session returns a client of its own for one of the key's sessions. ask may
// be nil. The caller ends it; it also ends with the key.
func (c *Client) Session(id string, capabilities jsontext.Value, ask AskFunc) *Client {
	s := &Client{id: c.root.id + "/" + id, principal: c.principal, workspace: c.workspace, root: c.root, capabilities: capabilities, ask: ask}
	s.answers = Supports(capabilities, "elicitation/create", nil) == nil || Supports(capabilities, "sampling/createMessage", nil) == nil
	s.ctx, s.end = context.WithCancel(c.root.ctx)
	return s
}

// End closes the client's streams, and retires the processes that were its alone.
func (c *Client) End() { c.end() }

// Context ends with the client.
func (c *Client) Context() context.Context { return c.ctx }

// Workspace is the one that the client belongs to.
func (c *Client) Workspace() workspace.Workspace { return c.workspace.Workspace }

// Budget is the memory that large requests to the client's workspace share.
func (c *Client) Budget() *wire.Budget { return c.workspace.budget }

// Actor is who the audit log says made the client's calls.
func (c *Client) Actor() string { return c.actor }

// Email is that of the person whom the client acts for, or "".
func (c *Client) Email() string { return c.email }

// Names returns what the client's person and key are called.
func (c *Client) Names() Names {
	if names := c.names.Load(); names != nil {
		return *names
	}
	return Names{}
}

// Identity names the key and its workspace, for binding tokens to them.
func (c *Client) Identity() string { return c.workspace.ID + "/" + c.actor }

// Connected reports whether the client has a stream open.
func (c *Client) Connected() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.streams) > 0
}

// Deliver sends a message on the client's newest stream, and reports whether it had one with room.
func (c *Client) Deliver(m *wire.Message) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.streams) > 0 && c.streams[len(c.streams)-1].Deliver(m)
}

// ID tells the client from the key's other sessions.
func (c *Client) ID() string { return c.id }

// LiveWorkspace is the client's workspace as it is in memory.
func (c *Client) LiveWorkspace() *Workspace { return c.workspace }

// PersonID is that of the person whom the client acts for, or "".
func (c *Client) PersonID() string { return c.person }

// CreatorID is that of the person who made the client's key, or "".
func (c *Client) CreatorID() string { return c.creator }

// Rate is the rate limit of the client's key, or "".
func (c *Client) Rate() workspace.Rate { return c.rate }

// Access ends when the client's key or person loses access, or the gateway stops. It outlasts a session.
func (c *Client) Access() context.Context { return c.root.ctx }

// Revoked reports whether the client's key or person has lost access.
func (c *Client) Revoked() bool { return c.root.ctx.Err() != nil && c.workspace.running.Err() == nil }

// Supports returns nil if a client with these capabilities can be asked the question.
func Supports(capabilities jsontext.Value, method string, params wire.Object) error {
	declared, _ := wire.ParseObject(capabilities)
	needed := wire.Questions[method]
	supported := declared.Has(needed)
	if modes := declared.Object(needed); needed == "elicitation" && params.Text("mode") == "url" {
		supported = modes.Has("url")
	} else if needed == "elicitation" && modes.Has("url") { // A request that names no mode is for a form.
		supported = modes.Has("form")
	}
	if !supported {
		return wire.Errorf(wire.CodeNoMethod, "this client does not support %.64s", method)
	}
	return nil
}
