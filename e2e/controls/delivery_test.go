package controls

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
)

// eventName is where an event has its record's name.
const eventName = "resources.0.name"

func destination(words string, more ...string) []string {
	return slices.Concat([]string{"audit", "destination"}, strings.Fields(words), more)
}

// awaitDestination waits until the default organization's first destination has a field that is not empty.
func (r *rig) awaitDestination(field string) (listed gjson.Result) {
	r.t.Helper()
	harness.Until(r.t, "the destination has "+field, func() bool {
		listed = r.json(destination("list")...).Get("0")
		return listed.Get(field).Exists()
	})
	return listed
}

func (r *rig) metrics() string {
	_, _, text := harness.Fetch(r.t, http.MethodGet, r.gateway.URL+"/metrics", "", "Authorization", "Bearer "+r.Token())
	return text
}

func TestACollectorThatIsDownLosesNothingAndHoldsUpNoCall(t *testing.T) {
	const token = "collector-token-4711"
	c := harness.StartCollector(t)
	r := start(t)
	r.desk(harness.Modern)
	key := r.Run("key", "create", "--name", "laptop")
	assert.NotContains(t, r.metrics(), "audit_delivery")
	r.Run(destination("add siem --type webhook --backfill --bearer "+token, "--url", c.URL+"/in?key="+token)...)
	c.Await(t, eventName, "add an audit destination: siem")
	assert.Equal(t, "Bearer "+token, c.Header("Authorization"))
	harness.Until(t, "the collector has a checkpoint", func() bool { return c.Checkpoint() != "" })
	assert.Contains(t, r.Run("audit", "verify", "--checkpoint", r.write("checkpoint", c.Checkpoint())), "continues from the checkpoint")

	c.Status.Store(http.StatusUnauthorized)
	r.client(key, harness.Modern).ok("desk__read", `{}`)
	listed := r.awaitDestination("problem")
	assert.Contains(t, listed.Get("problem").Str, "HTTP 401")
	assert.EqualValues(t, 1, listed.Get("pending").Int())
	assert.Contains(t, r.metrics(), `patchbay_audit_delivery_pending_records{destination="siem",org="default"} 1`)
	assert.Regexp(t, `patchbay_audit_delivery_lag_seconds\{destination="siem",org="default"\} [\d.]*[1-9]`, r.metrics())
	diagnosis := r.Try("doctor")
	assert.Regexp(t, `audit destination siem.*undelivered records: 1.*HTTP 401`, diagnosis.Stdout)
	assert.Equal(t, 1, diagnosis.Code)
	assert.NotContains(t, listed.Raw+diagnosis.Stdout+r.Fail(destination("test siem")...)+r.Run("export"), token)

	c.Status.Store(harness.Hang)
	tries := c.Tries.Load()
	harness.Until(t, "a batch is in flight", func() bool { return c.Tries.Load() > tries })
	caller := r.client(key, harness.Modern)
	for range 50 {
		caller.ok("desk__read", `{}`)
	}
	r.nowhere(token)
	r.gateway.Kill()
	r.Run("secrets", "rotate")
	c.Status.Store(http.StatusOK)
	r.gateway = r.Serve()
	r.Run(destination("set siem --bearer next-token")...)
	c.Await(t, eventName, "change an audit destination: siem")

	stored := xslices.Map(r.json("audit", "-n", "1000").Get("#.id").Array(), gjson.Result.String)
	slices.Reverse(stored)
	assert.Equal(t, stored, withoutRepeats(c.Got("metadata.uid")))
	assert.Equal(t, "Bearer next-token", c.Header("Authorization"))
	assert.Contains(t, c.Got("actor.app_name"), "laptop")
	harness.Until(t, "it is up to date", func() bool { return r.json(destination("list")...).Get("0.pending").Int() == 0 })
	assert.NotContains(t, r.Run(destination("list")...), "failing")

	r.Run("workspace", "create", "last")
	r.gateway.Stop()
	assert.Contains(t, c.Got(eventName), "create a workspace: last", "a gateway that stops delivers its last records")
}

func withoutRepeats(ids []string) (once []string) {
	for _, id := range ids {
		if !slices.Contains(once, id) {
			once = append(once, id)
		}
	}
	return once
}

func TestAnOwnersDestinationGetsOnlyTheirRecordsUnderTheAddressRules(t *testing.T) {
	own, all := harness.StartCollector(t), harness.StartCollector(t)
	r := start(t)
	owner := r.person("olga").cli()
	r.Run("person", "set", "olga@example.com", "owner")
	r.Run("org", "create", "other")
	add := destination("add siem --type webhook --url " + own.URL)
	assert.Contains(t, owner.Fail(add...), "patchbay network allow 127.0.0.1")
	assert.Contains(t, owner.Fail(destination("add logs --type syslog --url "+strings.Replace(own.URL, "http", "tcp", 1))...), "patchbay network allow 127.0.0.1")
	assert.Zero(t, own.Tries.Load())

	r.Run("network", "allow", "127.0.0.1")
	owner.Run(add...)
	r.Run(destination("add siem --installation --type webhook --url " + all.URL)...)
	assert.Contains(t, owner.Fail(add...), "is taken")
	r.Run("workspace", "create", "theirs", "--org", "other")
	r.Run("token", "create")
	r.Run("workspace", "create", "ours")
	own.Await(t, eventName, "create a workspace: ours")
	assert.Equal(t, []string{"add an audit destination: siem", "create a workspace: ours"}, own.Got(eventName))
	harness.Until(t, "the operator's has every log", func() bool { return len(withoutRepeats(all.Got("metadata.tenant_uid"))) == 3 })

	r.Run("network", "remove", "127.0.0.1")
	r.Run("workspace", "create", "later")
	assert.Contains(t, r.awaitDestination("problem").Get("problem").Str, "patchbay network allow")
	all.Await(t, eventName, "create a workspace: later")

	// The operator's apply of an export does not make an owner's address the operator's.
	exported := r.write("exported.yaml", r.Run("export"))
	owner.Run(destination("remove siem")...)
	assert.Contains(t, r.Fail("apply", "-f", exported), "patchbay network allow")
	assert.Contains(t, owner.Fail("apply", "-f", exported), "only the operator")
}

func TestRetentionSparesWhatIsUndeliveredForAsLongAgain(t *testing.T) {
	c := harness.StartCollector(t)
	c.Status.Store(http.StatusServiceUnavailable)
	r := start(t, "--audit-retention", "1s")
	r.Run(destination("add siem --type webhook --no-check --url " + c.URL)...)
	assert.EqualValues(t, 1, r.awaitDestination("missed").Get("missed").Int())
	c.Status.Store(http.StatusOK)
	r.Run(destination("set siem")...)
	c.Await(t, eventName, "change an audit destination: siem")
	assert.NotContains(t, r.Run(destination("list")...), "retention")
}

func TestTheInstallationsDestinationsAreBelowItsLog(t *testing.T) {
	r := start(t)
	operator := r.consoleOwner()
	r.Run("person", "set", "owner@example.com", "operator")
	log := operator.Open(r.gateway.URL + "/audit").Text
	assert.Equal(t, 1, strings.Count(log, "Audit delivery"), "the menu has only the organization's")
	assert.Contains(t, log, "Deliver the log")
	assert.Contains(t, operator.Open(r.gateway.URL+"/audit/delivery").Text, "sign-ins and every organization")
}

func TestDestinationsInAFile(t *testing.T) {
	c, elsewhere := harness.StartCollector(t), harness.StartCollector(t)
	r := start(t)
	const secret = "signing-secret-4711"
	file := func(url string) string {
		return r.write("patchbay.yaml", "audit_destinations:\n  siem:\n    type: webhook\n    url: "+url+"\n    headers: {x-key: {env: KEY}}\n    secret: {env: KEY}\n")
	}
	withKey := *r.Installation
	withKey.Env = append(slices.Clone(r.Env), "KEY="+secret)
	assert.NotContains(t, withKey.Run("apply", "-f", file(c.URL), "--dry-run"), secret)
	assert.Zero(t, c.Tries.Load(), "a dry run sends nothing")
	withKey.Run("apply", "-f", file(c.URL))
	c.Await(t, eventName, "by a file: add destination siem")
	assert.Equal(t, secret, c.Header("X-Key"))
	assert.NotEmpty(t, c.Header("Webhook-Signature"))

	exported := r.Run("export")
	assert.NotContains(t, exported, secret)
	require.Contains(t, exported, "PATCHBAY_SECRET_SIEM_X_KEY")
	for _, same := range []string{file(c.URL), r.write("exported.yaml", exported)} {
		assert.Empty(t, r.json("apply", "-f", same).Get("changes").Array())
	}

	assert.Contains(t, r.Fail("apply", "-f", file(elsewhere.URL)), "no stored value for it at this address")
	r.Run(destination("set siem --url " + elsewhere.URL)...)
	elsewhere.Await(t, eventName, "change an audit destination: siem")
	assert.Empty(t, elsewhere.Header("X-Key")+elsewhere.Header("Webhook-Signature"), "no stored secret goes to a new address")
	assert.Contains(t, r.Fail("apply", "-f", r.write("plain.yaml", "audit_destinations: {siem: {type: webhook, url: "+c.URL+", headers: {X-Key: text}}}")), "reference")

	r.Run("apply", "-f", r.write("earlier.yaml", "workspaces: {default: {}}"), "--prune")
	assert.Contains(t, r.Run(destination("list")...), "siem")
	r.Run("apply", "-f", r.write("none.yaml", "workspaces: {default: {}}\naudit_destinations: {}"), "--prune")
	assert.Contains(t, r.Run(destination("list")...), "There are no destinations")
}
