package endpoint

import (
	"bytes"
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway"
	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/telemetry"
)

// This file serves the methods that modern and legacy revisions share.

var lists = map[string]listing.Kind{
	"tools/list":               listing.Tools,
	"prompts/list":             listing.Prompts,
	"resources/list":           listing.Resources,
	"resources/templates/list": listing.Templates,
}

func isCall(method string) bool {
	return method == wire.CallTool || method == wire.GetPrompt || method == wire.ReadResource || method == wire.Complete
}

// list answers with everything in one page, since some clients read no second one.
func (x *exchange) list(m *wire.Message, kind listing.Kind) (wire.Frame, error) {
	if m.Params.Text("cursor") != "" {
		return nil, wire.Errorf(wire.CodeInvalidParams, "the cursor is not one of this server's; its lists have one page")
	}
	runs, err := gateway.List(x.request.Context(), x.caller, kind, x.revision)
	var rest wire.Object
	if x.revision == wire.Modern {
		rest = gateway.Modernize(nil, true)
	}
	return wire.ListFrame(m.ID, kind.Member(), runs, rest), err
}

// newRequest reads what a call has in common in both eras.
func (x *exchange) newRequest(m *wire.Message, meta wire.Object) (*gateway.Request, error) {
	if m.Params.Has("arguments") && !wire.IsObject(m.Params.Get("arguments")) {
		return nil, wire.Errorf(wire.CodeInvalidParams, "arguments must be an object")
	}
	if err := meta.Unambiguous(); err != nil {
		return nil, wire.Errorf(wire.CodeInvalidRequest, "in _meta, %v", err)
	}
	req := &gateway.Request{Method: m.Method, Params: m.Params, Meta: wire.EndToEnd(meta), Revision: x.revision, ForModel: true}
	req.Peer.Hold = &x.hold
	if meta.Has(wire.MetaProgress) {
		req.Peer.ProgressToken = meta.Get(wire.MetaProgress)
	}
	req.Peer.Notify = func(method string, params wire.Object) {
		_ = x.reply.send(&wire.Message{Method: method, Params: params}) // A notice that cannot be sent does not fail the call.
	}
	return req, nil
}

func (x *exchange) call(ctx context.Context, req *gateway.Request) (wire.Object, error) {
	x.reply.keepOpen()
	return x.gateway.Call(telemetry.Carry(ctx, x.request.Context()), x.caller, req)
}

// relayedCapabilities keeps those of a client's capabilities that the gateway can carry to
// a server and back, or returns nil if there are none.
func relayedCapabilities(capabilities wire.Object) jsontext.Value {
	relayed := capabilities.Only("elicitation", "sampling", "roots")
	for _, extension := range capabilities.Object("extensions").Only(wire.ExtensionApps) {
		relayed = wire.WithExtension(relayed, extension.Name, extension.Value)
	}
	if len(relayed) == 0 {
		return nil
	}
	return relayed.JSON()
}

// declaresApps reports whether a client's capabilities have MCP Apps.
func declaresApps(capabilities jsontext.Value) bool {
	if !bytes.Contains(capabilities, []byte("extensions")) { // This spares most requests the parsing.
		return false
	}
	declared, _ := wire.ParseObject(capabilities)
	return wire.HasExtension(declared, wire.ExtensionApps)
}

// stream sends a watch's messages until the client leaves. edit may change a
// message, or drop it by returning nil.
func (x *exchange) stream(watch *gateway.Watch, edit func(*wire.Message) *wire.Message) {
	ctx, cancel := context.WithCancel(x.request.Context())
	defer cancel()
	defer context.AfterFunc(x.streaming, cancel)()
	for {
		messages, err := watch.Next(ctx, keepAlive)
		if err == nil && len(messages) == 0 {
			err = x.reply.send(nil)
		}
		for _, m := range messages {
			edited := edit(m)
			if edited != nil && err == nil {
				err = x.reply.send(edited)
			}
			watch.Written(m)
		}
		if err != nil {
			return
		}
	}
}

func (x *exchange) needsStream(m *wire.Message) bool {
	if !x.reply.canStream {
		x.fail(http.StatusNotAcceptable, m, wire.Errorf(wire.CodeInvalidRequest, "this request needs `Accept: text/event-stream`"))
	}
	return !x.reply.canStream
}

func unknownMethod(m *wire.Message) error {
	return wire.Errorf(wire.CodeNoMethod, "unknown method %.64q", m.Method)
}

func supportedRevisions() jsontext.Value {
	quoted := make([]jsontext.Value, len(wire.Revisions))
	for i, revision := range wire.Revisions {
		quoted[i] = wire.Quote(string(revision))
	}
	return wire.Array(quoted)
}

func badRevision(requested string) error {
	err := wire.Errorf(wire.CodeBadRevision, "unsupported protocol version %.32q", requested)
	err.Data = wire.Object{{Name: "supported", Value: supportedRevisions()}, {Name: "requested", Value: wire.Quote(requested)}}.JSON()
	return err
}

// greeting is the part of initialize's and server/discover's results that is the same.
func greeting(g gateway.Greeting) wire.Object {
	result := wire.Object{{Name: "capabilities", Value: g.Capabilities}}
	if g.Instructions != "" {
		result = result.With("instructions", wire.Quote(g.Instructions))
	}
	return result
}
