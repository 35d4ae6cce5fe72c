package console

import (
	"github.com/patchbay-mcp/patchbay/admin/controls"
	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/policy"
)

const (
	approvalsPath = policy.ApprovalPath + "{org}"
	ofRequest     = approvalsPath + "/{id}"
)

func approvalsOf(org string, id ...string) string { return at("approvals", org) + at(id...) }

func requestInPath(v *visit) controls.OfRequest {
	return controls.OfRequest{InOrg: v.org, ID: v.r.PathValue("id")}
}

// askedAbout is the tool of a held call, or the flow and node that ask.
func askedAbout(r controls.Request) string {
	if r.IsOfNode() {
		return r.Flow() + ": " + r.Node
	}
	return controls.Visible(listing.ExposedName(r.Server, r.Tool))
}

func approvalsPage(v *visit) error {
	requests, err := controls.ListRequests.Run(v.ctx, v.client, v.org)
	if err != nil {
		return err
	}
	var yours, others []controls.Request
	for _, r := range requests {
		if r.Yours {
			yours = append(yours, r)
		} else {
			others = append(others, r)
		}
	}
	return v.reply.render(approvalsView(v, windowOf(v, append(yours, others...), pageSize, func(r controls.Request) string {
		return askedAbout(r) + " " + r.Message + " " + r.CallerName + " " + r.Workspace
	})))
}

func requestPage(v *visit) error {
	r, err := controls.GetRequest.Run(v.ctx, v.client, requestInPath(v))
	if err != nil {
		return err
	}
	return v.reply.render(requestView(v, r))
}

// decide leads to the list, since a request is gone once its call has had the answer.
func decide(v *visit) error {
	in := controls.DecideInput{OfRequest: requestInPath(v)}
	answer := v.input.text("answer")
	if answer != "approve" && answer != "deny" {
		return invalid("", "choose Approve or Deny")
	}
	in.Body.Approve = answer == "approve"
	in.Body.Note = v.input.text("note")
	r, err := controls.Decide.Run(v.ctx, v.client, in)
	if r.IsOfNode() {
		return v.reply.done(err, approvalsOf(v.org.Org), "You %s the request of flow %s.", r.State, r.Flow())
	}
	return v.reply.done(err, approvalsOf(v.org.Org), "You %s the call of %s by %s.", r.State, askedAbout(r), r.CallerName)
}

// requestWords are the texts of a request's page.
type requestWords struct{ title, about, note, scope, whose string }

func wordsFor(r controls.Request) requestWords {
	const escapes = "Characters that would not show are written as escapes."
	if r.IsOfNode() {
		return requestWords{
			title: "Question", about: "What the flow asks, and its details. " + escapes,
			note:  "The flow gets this with your answer.",
			scope: "An approval is good for this one run.",
			whose: "It is for an approver to decide, other than the person who triggered the run.",
		}
	}
	words := requestWords{
		title: "Arguments", about: "Exactly what the tool will get. " + escapes,
		note:  "If you deny the call, the caller is told this.",
		scope: "An approval is good for this one call.",
		whose: "It is for an approver to decide, other than the caller, whoever made the caller's key, and whoever deployed a flow that makes the call.",
	}
	if r.IsOfGuard() {
		words.scope = "Later calls of this caller can then use the same recipients and values."
		words.whose = "It is for the caller's own person, the workspace's admins or an owner to decide."
	}
	return words
}
