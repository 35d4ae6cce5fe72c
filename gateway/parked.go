package gateway

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/pool"
	"github.com/patchbay-mcp/patchbay/gateway/upstream"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/telemetry"
)

// parking holds the calls that wait for a client to come back. The limit on a
// connection's calls in flight bounds them.
type parking struct {
	states requestStates
	// waiting holds each *parked by its handle.
	waiting sync.Map
}

// parked is a modern client's call to a legacy server, or one that runs as a task. The
// call stays open while it asks a question, and the client's request ends to bring
// the answer, so the call runs apart from any one request.
type parked struct {
	cancel context.CancelFunc
	// hold keeps the memory of the first request and of the result until cancel is called.
	hold      *wire.Hold
	questions chan *question
	notices   chan *wire.Message
	done      chan struct{}
	result    wire.Object
	err       error

	// asked has been put to the client and is not answered yet.
	asked  *question
	rounds atomic.Int32
	expiry *time.Timer
}

type question struct {
	request wire.Member
	answer  chan wire.Object
}

// canPark spares the machinery for clients that cannot be asked anything.
func canPark(c *call) bool {
	if c.Revision != wire.Modern || c.Method == wire.Complete || c.Peer.Capabilities == nil {
		return false
	}
	declared, _ := wire.ParseObject(c.Peer.Capabilities)
	return declared.Has("elicitation") || declared.Has("sampling") || declared.Has("roots")
}

func (pk *parking) park(ctx context.Context, c *call, lease pool.Lease, req *upstream.Request) (wire.Object, error) {
	p := &parked{questions: make(chan *question), notices: make(chan *wire.Message), done: make(chan struct{})}
	running, cancel := context.WithCancel(telemetry.Carry(c.Context(), ctx))
	p.cancel = cancel
	p.hold = wire.HoldUntil(running)
	p.hold.KeepAll(req.Peer.Hold)
	req.Peer.Hold = p.hold
	req.Peer.Ask = func(ctx context.Context, method string, params wire.Object) (wire.Object, error) {
		if err := live.Supports(req.Peer.Capabilities, method, params); err != nil {
			return nil, err
		}
		return p.ask(ctx, method, params)
	}
	req.Peer.Notify = func(method string, params wire.Object) {
		select {
		case p.notices <- &wire.Message{Method: method, Params: params}:
		case <-running.Done():
		}
	}
	s := c.Target.Mount.Server()
	legacy := lease.Conn.(*upstream.Client).Greeting().Revision != wire.Modern
	go func() {
		defer close(p.done)
		p.result, p.err = s.Do(running, lease, req)
		if legacy { // A legacy server has no say in these fields.
			p.result = withoutHopFields(p.result, "resultType", "requestState")
		}
	}()
	return pk.attend(ctx, c, p)
}

func (p *parked) ask(ctx context.Context, method string, params wire.Object) (wire.Object, error) {
	q := &question{inputRequest(int(p.rounds.Add(1)), method, params), make(chan wire.Object, 1)}
	for questions := p.questions; ; questions = nil {
		select {
		case questions <- q:
		case answer := <-q.answer:
			return answer, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// attend stays with a running call until it ends or asks something.
func (pk *parking) attend(ctx context.Context, c *call, p *parked) (wire.Object, error) {
	for p.asked == nil {
		select {
		case p.asked = <-p.questions:
		case notice := <-p.notices:
			passNotice(c, notice)
		case <-p.done:
			c.Peer.Hold.KeepAll(p.hold)
			p.cancel()
			return p.result, p.err
		case <-ctx.Done():
			p.cancel()
			return nil, context.Cause(ctx)
		}
	}
	handle := rand.Text()
	p.expiry = time.AfterFunc(AnswerTimeout, func() {
		_, waiting := pk.waiting.LoadAndDelete(handle)
		if waiting {
			p.cancel()
		}
	})
	result := wire.Object{
		{Name: "resultType", Value: inputRequired},
		{Name: "inputRequests", Value: wire.Object{p.asked.request}.JSON()},
		{Name: "requestState", Value: pk.states.seal(c, state{Parked: handle})},
	}
	c.isParked = true
	pk.waiting.Store(handle, p)
	return result, nil
}

// passNotice gives the client a notice, under the progress token of its present request.
func passNotice(c *call, notice *wire.Message) {
	switch {
	case notice.Method == wire.Log && c.Peer.LogLevel != "":
		c.Peer.Notify(notice.Method, notice.Params)
	case notice.Method == wire.Progress && c.Peer.ProgressToken != nil:
		c.Peer.Notify(notice.Method, notice.Params.With(wire.MetaProgress, c.Peer.ProgressToken))
	}
}

// resume hands the client's answer to a parked call. Without one, it asks again.
func (pk *parking) resume(ctx context.Context, c *call, handle string) (wire.Object, error) {
	found, waiting := pk.waiting.LoadAndDelete(handle)
	if !waiting {
		return nil, errBadState
	}
	p := found.(*parked)
	p.expiry.Stop()
	c.sent = true // An earlier request has sent it.
	if answer := c.Params.Object("inputResponses").Object(p.asked.request.Name); answer != nil {
		p.asked.answer <- answer
		p.asked = nil
	}
	return pk.attend(ctx, c, p)
}
