package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/policy"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// NotifyArguments names, by connector, the argument of send_message that says where it goes.
var NotifyArguments = map[string]string{"slack": "channel", "telegram": "chat_id"}

// notices tells approvers of requests, by a call of a chat connector.
type notices struct {
	call      live.RunFunc
	grants    *workspace.GrantStore
	stored    *workspace.ServerStore
	approvals *workspace.ApprovalStore
	servers   *live.Servers
	publicURL func() string
}

// notify tells approvers of a request, and marks the request if that fails.
func (n notices) notify(w *live.Workspace, to workspace.Notify, a workspace.Approval) {
	err := n.send(w, to, a)
	if err == nil {
		return
	}
	slog.Warn("cannot tell approvers of a request", "server", to.Server, "workspace", w.Name, "request", a.ID, "error", err)
	if err := n.approvals.NoteFailedNotice(w.Context(), w.Org, a.ID); err != nil {
		slog.Warn("cannot record that a notice failed", "request", a.ID, "error", err)
	}
}

// send posts a request without its arguments. The server need not be granted
// to the workspace, but one that has been disabled there is not called.
func (n notices) send(w *live.Workspace, to workspace.Notify, a workspace.Approval) error {
	w.Notifying.Lock()
	defer w.Notifying.Unlock()
	ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
	defer cancel()
	grant, err := n.grants.Find(ctx, w.Workspace, to.Server)
	if err == nil && grant.Disabled {
		return errors.New("the server is disabled in the workspace")
	}
	stored, err := n.stored.Find(ctx, w.Org, to.Server)
	if err != nil {
		return err
	}
	s, err := n.servers.Get(stored.ID)
	if err != nil {
		return err
	}
	if NotifyArguments[s.Config.Type()] == "" {
		return errors.New("the server is not a Slack or Telegram connector")
	}
	client, err := w.Client(ctx, "approvals")
	if err != nil {
		return err
	}
	attachment := w.Attach(s)
	defer attachment.Close()
	arguments := notice(s.Config.Type(), to.To, n.publicURL()+policy.ApprovalPath+w.Org.Name, a)
	params := wire.Object{{Name: "name", Value: wire.Quote("send_message")}, {Name: "arguments", Value: arguments}}
	result, err := n.call(ctx, Caller{Client: client, Via: policy.ViaNotice}.Through(attachment), &Request{Method: wire.CallTool, Params: params})
	if err == nil && result.True("isError") {
		return fmt.Errorf("the server answered %s", result.Get("content"))
	}
	return err
}

// Notice returns the arguments with which a chat connector's send_message tells of a request.
func (g *Gateway) Notice(connector, to, org string, a workspace.Approval) jsontext.Value {
	return notice(connector, to, g.publicURL()+policy.ApprovalPath+org, a)
}

func notice(connector, to, requestsURL string, a workspace.Approval) jsontext.Value {
	quoted := func(text string) string { return "`" + strings.ReplaceAll(workspace.Sanitize(text), "`", "'") + "`" }
	text := fmt.Sprintf("%s wants to call %s in workspace %s, which needs approval", quoted(a.Caller), quoted(listing.ExposedName(a.Server, a.Tool)), quoted(a.Workspace))
	if a.IsOfNode() {
		text = fmt.Sprintf("Flow %s in workspace %s asks for approval at %s", quoted(a.Flow()), quoted(a.Workspace), quoted(a.Node))
	}
	text += ": " + requestsURL + "/" + a.ID
	return wire.Object{{Name: NotifyArguments[connector], Value: wire.Quote(to)}, {Name: "text", Value: wire.Quote(text)}}.JSON()
}
