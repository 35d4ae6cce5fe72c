package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/policy"
	"github.com/patchbay-mcp/patchbay/gateway/pool"
	"github.com/patchbay-mcp/patchbay/gateway/upstream"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

const resubscribeEvery = 2 * time.Second

// subscription follows a resource for one client, across restarts of its server.
type subscription struct {
	call    *call
	sender  *sender
	timeout time.Duration
	updated func(params wire.Object)

	lease  pool.Lease
	remote upstream.Subscription
}

// Subscribe calls updated, which must not block, when a resource changes, until
// lifetime ends and while the grant allows. It keeps the resource's server running.
func (g *Gateway) Subscribe(ctx, lifetime context.Context, caller Caller, revision wire.Revision, uri string, updated func(params wire.Object)) error {
	began := time.Now()
	c := &call{
		Call: policy.Call{Request: &Request{Method: wire.Subscribe, Revision: revision}, Caller: caller},
		kind: listing.Resources,
		name: uri,
	}
	s := &subscription{call: c, sender: g.sender, timeout: g.subscribeTimeout, updated: updated}
	err := s.open(ctx)
	_ = g.audit.Note(auditRecord(ctx, c, began, nil, err)) // It reads nothing, so it need not fail with the log.
	if err != nil {
		_, err = explain(c, err, g.publicURL)
		return err
	}
	go s.keep(lifetime)
	return nil
}

func (s *subscription) open(ctx context.Context) (err error) {
	s.lease, err = s.sender.lease(ctx, s.call)
	if err != nil {
		return err
	}
	own := s.call.Target.Item.Name
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	s.remote, err = s.lease.Conn.(*upstream.Client).Subscribe(ctx, own, func(params wire.Object) {
		go s.pass(own, params) // Looking it up can wait, so not on the reader's goroutine.
	})
	if err != nil {
		s.lease.Release(false)
	}
	return err
}

// pass tells the client of an update, unless the grant has narrowed. The news may be
// of something inside the resource, which its server calls own.
func (s *subscription) pass(own string, params wire.Object) {
	caller := s.call.Caller
	asked := s.call.name
	t, err := route(caller.Context(), caller, listing.Resources, asked)
	if err != nil || t.Denial != "" {
		return
	}
	uri := params.Text("uri")
	x := t.Mount.IndexOf(t.Mount.Shared.SeenBy(caller.Client))
	if x == nil || t.Mount.Denial(listing.Resources, x.Resource(uri)) != "" {
		return
	}
	switch {
	case uri == own:
		uri = asked
	case asked != own: // The client asked for the qualified one.
		uri = listing.QualifiedURI(t.Mount.Server().Name, uri)
	default:
		uri = linksOf(caller, t.Mount, s.call.Revision).handOut(uri)
	}
	s.updated(params.With("uri", wire.Quote(uri)).With("_meta", nil))
}

func (s *subscription) keep(lifetime context.Context) {
	for {
		select {
		case <-lifetime.Done():
		case <-s.remote.Ended:
		case <-s.lease.Replaced():
		}
		s.remote.Cancel()
		s.lease.Release(false)
		for err := errors.ErrUnsupported; err != nil; {
			select {
			case <-lifetime.Done():
				return
			case <-time.After(resubscribeEvery):
			}
			err = s.open(lifetime) // A grant that was taken away may come back.
		}
		s.updated(wire.Object{{Name: "uri", Value: wire.Quote(s.call.name)}}) // The resource may have changed unseen.
	}
}
