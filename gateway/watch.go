package gateway

import (
	"context"
	"time"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

// Watch is a stream to a client that also tells it when its lists change.
type Watch struct {
	*live.Stream
	caller   Caller
	revision wire.Revision
	digests  [listing.KindCount]uint64
}

// NewWatch opens a stream. The caller must Close it.
func NewWatch(c Caller, revision wire.Revision) *Watch {
	w := &Watch{Stream: live.OpenStream(c.Client), caller: c, revision: revision}
	w.changes()
	return w
}

// Next waits for messages. It returns none after the quiet time, and an error
// when the context or the client has ended.
func (w *Watch) Next(ctx context.Context, quiet time.Duration) ([]*wire.Message, error) {
	for timeout := time.After(quiet); ; {
		select {
		case m := <-w.Unread.Messages():
			return []*wire.Message{m}, nil
		case <-w.Woken:
			if changes := w.changes(); len(changes) > 0 {
				return changes, nil
			}
		case <-timeout:
			mounts, _ := w.caller.Mounts()
			for _, m := range mounts {
				if m.Server().Config.Remote != nil {
					m.Shared.Discover()
				}
			}
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-w.caller.Context().Done():
			return nil, w.caller.Context().Err()
		}
	}
}

// changes returns a notice for each list that differs from when it last
// looked. Comparing what this client would get keeps every other change quiet.
func (w *Watch) changes() (notices []*wire.Message) {
	mounts, _ := w.caller.Mounts()
	for kind := range listing.KindCount {
		digest := w.digest(mounts, kind)
		method := kind.ChangedMethod()
		if digest != w.digests[kind] && (len(notices) == 0 || notices[len(notices)-1].Method != method) {
			notices = append(notices, &wire.Message{Method: method})
		}
		w.digests[kind] = digest
	}
	return notices
}

func (w *Watch) digest(mounts []*live.Mount, kind listing.Kind) (digest uint64) {
	style := styleFor(w.caller, w.revision)
	add := func(run []byte, part uint64) {
		if run != nil {
			digest = 31*digest + part
		}
	}
	if kind == listing.Tools {
		for run, part := range toolRuns(w.caller, mounts, style) {
			add(run, part)
		}
		return digest
	}
	for _, m := range mounts {
		if o := m.OfferTo(w.caller.Client); o != nil {
			add(o.Encode(kind, style))
		}
	}
	return digest
}

// RootsChanged passes a client's notice to the legacy servers that are its own.
func RootsChanged(ctx context.Context, c Caller) {
	mounts, _ := c.Mounts()
	for _, m := range mounts {
		m.Shared.SeenBy(c.Client).RootsChanged(ctx)
	}
}
