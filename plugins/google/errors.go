package google

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type reason struct {
	Reason string `json:"reason"`
}

// explain reads both of Google's error forms: the older with errors, and the newer with status and details.
func (c *connector) explain(reply *rest.Reply) *rest.Error {
	if reply.Status == http.StatusUnauthorized && c.account != nil {
		c.account.token.Store(nil)
	}
	var body struct {
		Error struct {
			Message string   `json:"message"`
			Status  string   `json:"status"`
			Errors  []reason `json:"errors"`
			Details []reason `json:"details"`
		} `json:"error"`
	}
	if reply.Status < 400 || reply.Decode(&body) != nil || body.Error.Message == "" {
		return nil
	}
	failure := &rest.Error{Detail: body.Error.Message}
	for _, r := range append(body.Error.Errors, body.Error.Details...) {
		failure.Code = cmp.Or(failure.Code, r.Reason)
	}
	failure.Code = cmp.Or(failure.Code, body.Error.Status)
	switch failure.Code {
	case "rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED":
		// Google often sends these with status 403.
		failure.Kind = rest.RateLimited
	case "dailyLimitExceeded", "quotaExceeded", "sharingRateLimitExceeded":
		failure.Remedy = "A quota is used up: try again in some hours"
	case "accessNotConfigured", "SERVICE_DISABLED":
		failure.Remedy = "The owner must enable this API in the Google Cloud project, or take the service out of the setting services"
		if strings.HasPrefix(reply.Request.URL.Path, docsAPI) {
			failure.Remedy = "To edit Docs, the owner must enable the Google Docs API in the Google Cloud project"
		}
	case "insufficientPermissions", "ACCESS_TOKEN_SCOPE_INSUFFICIENT":
		failure.Remedy = "The token lacks this service's scope: the owner must sign in again with `patchbay server connect` and grant it, or give another token"
	case "storageQuotaExceeded":
		failure.Remedy = "The account's storage is full. A service account has none: use a folder in a shared drive, or have the owner set subject"
	case "exportSizeLimitExceeded":
		failure.Remedy = "Google exports at most 10 MB; read a large spreadsheet with sheets_read"
	case "conditionNotMet":
		failure.Remedy = "Someone changed it meanwhile, so nothing was changed: read it and try again"
	case "forbiddenForServiceAccounts", "failedPrecondition":
		if c.account != nil && c.account.subject == "" {
			failure.Remedy = "A service account has no mailbox and cannot invite: the owner must set subject, or leave that service out of the setting services"
		}
	case "PERMISSION_DENIED", "notFound":
		if c.account != nil && c.account.subject == "" {
			failure.Remedy = "Check the identifier, and that the item is shared with " + c.account.email
		}
	}
	if reply.Status == http.StatusUnauthorized && c.Key == "" && c.Token == "" {
		failure.Remedy = "The owner must sign in again with `patchbay server connect`"
	}
	return failure
}
