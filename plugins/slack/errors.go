package slack

import (
	"net/http"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

// explain reads Slack's failures, which mostly come under status 200.
func explain(reply *rest.Reply) *rest.Error {
	var body struct {
		OK     bool   `json:"ok"`
		Error  string `json:"error"`
		Needed string `json:"needed"`
		Meta   struct {
			Messages []string `json:"messages"`
		} `json:"response_metadata"`
	}
	switch {
	case reply.Decode(&body) != nil, body.OK, body.Error == "" && reply.Status != http.StatusOK:
		return nil
	case body.Error == "":
		// The library would take this reply for a success.
		return &rest.Error{Kind: rest.BadReply, Detail: `it has neither "ok" nor an error`}
	}
	failure := &rest.Error{Code: body.Error, Detail: strings.Join(body.Meta.Messages, " "), Remedy: remedy(body.Error)}
	switch body.Error {
	case "not_authed", "invalid_auth", "token_expired", "token_revoked", "account_inactive":
		failure.Kind = rest.Unauthorized
	case "missing_scope":
		failure.Kind = rest.Forbidden
		failure.Detail = "the token needs the scope " + body.Needed
	case "not_in_channel", "not_allowed_token_type", "no_permission", "access_denied", "restricted_action":
		failure.Kind = rest.Forbidden
	case "channel_not_found", "user_not_found", "users_not_found", "message_not_found", "thread_not_found", "file_not_found", "canvas_not_found", "file_deleted":
		failure.Kind = rest.NotFound
	case "ratelimited", "rate_limited":
		failure.Kind = rest.RateLimited
	case "internal_error", "fatal_error", "service_unavailable":
		failure.Kind = rest.Unavailable
	}
	return failure
}

func remedy(code string) string {
	switch code {
	case "missing_scope":
		return "The owner must add it on the app's OAuth & Permissions page and reinstall the app"
	case "not_allowed_token_type":
		return "This takes a user token (xoxp-), which the owner can set in the server's settings"
	case "not_in_channel":
		return "Use join_channel, or have a member invite the app to a private channel"
	case "channel_not_found":
		return "Check it with list_channels; a private channel is hidden until a member invites the app"
	case "is_archived", "already_archived":
		return "The channel is archived, and only a person in Slack can restore it"
	case "restricted_action":
		return "The workspace's settings forbid this: ask a Slack administrator"
	case "cant_update_message", "cant_delete_message":
		return "Only a message that this token sent can be changed"
	case "name_taken":
		return "A channel, perhaps private or archived, has that name: choose another"
	case "invalid_name_specials", "invalid_name_punctuation", "invalid_name_maxlength":
		return "A channel's name has up to 80 lower-case letters, digits, hyphens and underscores"
	case "time_in_past", "time_too_far":
		return "Give a time within the next 120 days"
	case "invalid_cursor":
		return "Leave the cursor out to start over"
	}
	return ""
}
