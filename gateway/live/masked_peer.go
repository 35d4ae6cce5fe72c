package live

import (
	"context"

	"github.com/patchbay-mcp/patchbay/gateway/mask"
	"github.com/patchbay-mcp/patchbay/gateway/upstream"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

// ResultMasker returns the Masker for what servers send, which is nil if that is not masked.
func (v *View) ResultMasker() *mask.Masker {
	if !v.Options.Masking.InResults() {
		return nil
	}
	return v.Masker
}

// PeerMask stands between a server and its client, for what passes outside results: progress, logs and questions.
type PeerMask struct {
	Masker *mask.Masker
	// Found, if set, is told of what was masked. It may be called on any goroutine.
	Found func(mask.Found)
	// MayWrite says that the server could store an answer.
	MayWrite bool
}

// Around returns a peer that masks what it passes on to another.
func (p PeerMask) Around(peer upstream.Peer) upstream.Peer {
	if notify := peer.Notify; notify != nil {
		peer.Notify = func(method string, params wire.Object) { notify(method, p.mask(params)) }
	}
	if ask := peer.Ask; ask != nil {
		peer.Ask = func(ctx context.Context, method string, params wire.Object) (wire.Object, error) {
			answer, err := ask(ctx, method, p.mask(params))
			if err == nil && p.MayWrite && p.Masker.HoldsPlaceholder(answer.JSON()) {
				return nil, wire.Errorf(wire.CodeInvalidParams, "the answer holds a %s…] placeholder, which could overwrite the real value", mask.PlaceholderPrefix)
			}
			return answer, err
		}
	}
	return peer
}

func (p PeerMask) mask(params wire.Object) wire.Object {
	masked, found := p.Masker.Message(params, nil)
	if found != nil && p.Found != nil {
		p.Found(found)
	}
	return masked
}

// ownerPeer returns the way to a session for what its own server says between calls. A process
// outlives a change of the workspace's options, so those are looked up for each message.
func ownerPeer(session *Client) *upstream.Peer {
	plain := upstream.Peer{Ask: session.ask, Notify: func(method string, params wire.Object) {
		session.Deliver(&wire.Message{Method: method, Params: params})
	}}
	current := func() (upstream.Peer, error) {
		v, err := session.workspace.View()
		if err != nil || v.ResultMasker() == nil {
			return plain, err
		}
		return PeerMask{Masker: v.Masker, MayWrite: true}.Around(plain), nil
	}
	return &upstream.Peer{
		Ask: func(ctx context.Context, method string, params wire.Object) (wire.Object, error) {
			peer, err := current()
			if err != nil {
				return nil, err
			}
			return peer.Ask(ctx, method, params)
		},
		Notify: func(method string, params wire.Object) {
			if peer, err := current(); err == nil {
				peer.Notify(method, params)
			}
		},
	}
}
