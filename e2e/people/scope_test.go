package people

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/workspace"
)

// auditScope is every route that a token for the audit log opens.
var auditScope = []string{
	"GET /audit",
	"GET " + org + "/audit",
	"GET /audit/{id}",
	"GET " + org + "/audit/{id}",
	"GET /audit-feed",
	"GET " + org + "/audit-feed",
	"GET /audit-checkpoint",
	"GET " + org + "/audit-checkpoint",
	"POST /audit-verifications",
	"POST " + org + "/audit-verifications",
}

// auditReader returns a user with a person's token for the audit log. "" stands for the operator at the data folder.
func (r *rig) auditReader(email string) *user {
	return r.bearing(r.local.must(`POST /tokens {"scope":"audit","person":"` + email + `"}`).Get("token").Str)
}

func TestATokenForTheAuditLogOpensNothingElse(t *testing.T) {
	w := newWorld(t)
	readers := map[role]*user{owner: w.auditReader(w.users[owner].email), operator: w.auditReader("")}
	// A request that is refused uses nothing up, so the spare things need not exist.
	w.values["{new}"] = "new"
	w.values["{revision}"] = "1"
	for _, r := range slices.Concat(besideREST, restRows) {
		w.values["{type}"] = cmp.Or(r.kind, "files")
		request := w.expand(r.request, w.values)
		for who, reader := range readers {
			reply := reader.ask(request)
			if slices.Contains(auditScope, r.route()) {
				assert.Equal(t, w.users[who].ask(request).Status, reply.Status, "%s as %s: %s", request, who, reply.Text)
				continue
			}
			assert.Equal(t, http.StatusForbidden, reply.Status, "%s as %s", request, who)
			assert.Contains(t, reply.Text, "can only read the audit log", "%s as %s", request, who)
		}
	}

	reader := readers[operator]
	assert.Equal(t, http.StatusForbidden, reader.send("", "", "GET /metrics").Status)
	assert.False(t, w.works(reader.token), "it is no key")
	assert.True(t, slices.ContainsFunc(w.changes(), func(r workspace.AuditRecord) bool {
		return r.Org == "acme" && r.Person == "owner@example.com" && r.Outcome == workspace.Denied && strings.Contains(r.Reason, "only read the audit log")
	}), "an attempt at a change is recorded")

	t.Run("it reads no more than its person", func(t *testing.T) {
		people := w.auditReader(w.users[member].email).must("GET " + acme + "/audit").Get("#.person").Array()
		require.NotEmpty(t, people)
		for _, person := range people {
			assert.Equal(t, "member@example.com", person.Str)
		}
	})
	t.Run("the console and the CLI make one", func(t *testing.T) {
		page := w.users[owner].browse("POST /account/tokens scope=audit")
		made := []string{regexp.MustCompile(`pba_[\w-]+`).FindString(page.Text), w.Run("token", "create", "--scope", "audit")}
		for _, token := range made {
			remote := *w.Installation
			remote.Env = []string{"PATCHBAY_URL=" + w.gateway.URL, "PATCHBAY_TOKEN=" + token}
			assert.Contains(t, remote.Run("audit", "--org", "acme"), "denied")
			assert.Contains(t, remote.Fail("token", "create"), "can only read the audit log")
		}
		assert.Contains(t, w.Fail("token", "create", "--scope", "logs"), "the only scope is audit")
		assert.Contains(t, w.Fail("token", "create", "--scope", ""), "the only scope is audit")
	})
}
