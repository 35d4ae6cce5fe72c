package sso

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func TestRolesFollowGroups(t *testing.T) {
	r := start(t)
	r.Run("sso", "map", "leads", "admin", "-w", "team")
	r.Run("sso", "map", "bosses", "owner")
	v, key := r.join("ada")
	follow := func(name string, groups ...string) string {
		r.idp.know(name, groups...)
		r.confirm(name)
		return r.roles(name)
	}
	assert.Equal(t, "member* team:admin*", follow("ada", "leads", "staff"))
	assert.Equal(t, "member* team:member*", follow("ada", "staff"))
	assert.True(t, r.opens("/mcp", key))
	assert.Empty(t, follow("ada"))
	assert.False(t, r.opens("/mcp", key))
	assert.False(t, r.signedIn(v))

	assert.Equal(t, "owner*", follow("ada", "bosses"))
	assert.Equal(t, "owner* team:member*", follow("ada", "staff"), "the last owner stays")
	assert.Equal(t, "owner*", follow("ada"))
	r.Run("person", "set", "cy@example.com", "owner")
	assert.Equal(t, "member* team:member*", follow("ada", "staff"))

	r.Run("person", "set", "ada@example.com", "member", "-w", "team")
	assert.Equal(t, "member* team:member", follow("ada", "leads"))
	assert.Equal(t, "member* team:member", follow("ada"))
	r.Run("person", "set", "ada@example.com", "member")
	assert.Equal(t, "member team:member", follow("ada", "bosses"))
}

func TestLeavingByAGroupDeletesPersonalCredentials(t *testing.T) {
	r := start(t)
	r.Run("server", "add", "cmd", "--personal-value", "API_KEY", "-w", "team", "--", harness.Build(t, harness.Module+"/e2e/fake"))
	r.join("ada")
	ada := harness.Install(t)
	ada.Env = append(ada.Env, "PATCHBAY_URL="+r.URL, "PATCHBAY_TOKEN="+r.Run("token", "create", "--person", "ada@example.com"))
	unconnected := ada.Run("connection", "list")
	ada.Run("connection", "set", "cmd", "--set", "API_KEY=hers")
	require.NotEqual(t, unconnected, ada.Run("connection", "list"))
	r.Run("sso", "unmap", "staff", "-w", "team")
	r.Run("sso", "map", "staff", "member", "-w", "team")
	assert.Equal(t, unconnected, ada.Run("connection", "list"))
}

func TestMappingsApplyAtOnce(t *testing.T) {
	r := start(t)
	_, key := r.join("ada")
	r.Run("sso", "map", "staff", "admin", "-w", "default")
	r.Run("sso", "unmap", "staff", "-w", "team")
	assert.Equal(t, "member* default:admin*", r.roles("ada"))
	assert.False(t, r.opens("/mcp", key))

	r.Run("sso", "map", "staff", "member", "-w", "team")
	r.Run("workspace", "remove", "team")
	r.Run("workspace", "create", "team")
	r.confirm("ada")
	assert.Equal(t, "member* default:admin*", r.roles("ada"), "another workspace of the same name is not the one that was mapped")
	assert.NotContains(t, r.Run("sso", "show"), "default/team")
}

func TestGroupsDoNotUndoARemoval(t *testing.T) {
	r := start(t, "--accept-tokens")
	r.Run("sso", "map", "staff", "member", "-w", "default")
	r.join("ada")
	r.Run("person", "remove", "ada@example.com", "-w", "team")
	r.confirm("ada")
	r.Run("sso", "map", "staff", "admin", "-w", "team")
	r.signIn("ada")
	assert.Equal(t, "member* default:member*", r.roles("ada"))
	r.Run("person", "set", "ada@example.com", "member", "-w", "team")
	assert.True(t, r.opens(teamPath, r.idp.token("ada", r.URL)))

	for name, flags := range map[string][]string{"bob": nil, "cy": {"--account"}} {
		r.join(name)
		r.Run(append([]string{"person", "remove", name + "@example.com"}, flags...)...)
		assert.Contains(t, r.refused(name), "was removed by hand")
		assert.False(t, r.opens(teamPath, r.idp.token(name, r.URL)))
		r.Run("person", "set", name+"@example.com", "member")
		r.signIn(name)
		assert.Equal(t, "member default:member* team:admin*", r.roles(name), "a role given by hand lets the groups count again")
	}

	r.Run("workspace", "create", "more")
	r.Run("person", "set", "ada@example.com", "member", "-w", "more")
	r.Run("person", "remove", "ada@example.com", "-w", "more")
	r.Run("sso", "map", "staff", "member", "-w", "more")
	assert.Contains(t, r.roles("ada"), "more:member*", "no group gave her that place when she was removed")
}

func TestRefusalLapsesAtOnce(t *testing.T) {
	r := start(t)
	v, key := r.join("ada")
	token := r.Run("token", "create", "--person", "ada@example.com")
	stream := harness.Connect(t, r.URL+"/mcp", key, harness.Modern).Listen(t.Context())
	r.idp.describe("ada", nil)
	assert.Contains(t, r.confirm("ada"), "The provider refused ada@example.com")
	stream.Last() // which waits for its end
	assert.False(t, r.opens("/mcp", key))
	assert.False(t, r.opens("/api/v1/orgs/default/workspaces/team/mcp", token))
	assert.False(t, r.signedIn(v))
	assert.Contains(t, r.Run("audit", "--installation", "--json"), "lapse: the identity provider refused: HTTP 400 invalid_grant")

	r.idp.know("ada", "staff")
	r.signIn("ada")
	assert.True(t, r.opens("/mcp", key), "signing in confirms")
	assert.True(t, r.opens("/api/v1/orgs/default/workspaces/team/mcp", token))
}

func TestOutageLapsesNobody(t *testing.T) {
	r := start(t)
	_, key := r.join("ada")
	before := r.person("ada")
	for _, h := range []habits{
		{failing: map[string]failure{"/token": {http.StatusServiceUnavailable, "invalid_grant"}}},
		{failing: map[string]failure{"/token": {http.StatusTooManyRequests, "slow_down"}}},
		{failing: map[string]failure{"/token": {http.StatusUnauthorized, "invalid_client"}}},
		// These spend the refresh token.
		{failing: map[string]failure{"/userinfo": {http.StatusInternalServerError, ""}}, inUserinfo: true},
		{refreshWithoutIDToken: true, inIDToken: true},
	} {
		r.idp.behave(h)
		assert.NotRegexp(t, "refresh-token-|"+clientSecret, r.Fail("sso", "confirm", "ada@example.com"))
		assert.Equal(t, before, r.person("ada"))
		assert.True(t, r.opens("/mcp", key))
	}
	r.idp.behave(habits{refreshWithoutIDToken: true})
	r.confirm("ada")
	assert.True(t, r.person("ada").LapsesAt.After(before.LapsesAt))
}

func TestConfirmsInTheBackground(t *testing.T) {
	r := start(t)
	_, key := r.join("ada")
	eventually := func(what string, condition func() bool) {
		t.Helper()
		require.Eventually(t, condition, time.Minute, 50*time.Millisecond, what)
	}
	r.Run("sso", "set", "--confirm-within", "2s")
	eventually("each refresh token leads to the next", func() bool { return r.idp.count(&r.idp.refreshes) >= 3 && r.opens("/mcp", key) })
	r.idp.behave(habits{failing: map[string]failure{"/token": {http.StatusBadGateway, ""}}})
	eventually("the key lapses once the time is up", func() bool { return !r.opens("/mcp", key) })
	r.idp.behave(habits{})
	eventually("and works again once the provider does", func() bool { return r.opens("/mcp", key) })
	assert.Contains(t, r.Log(), "cannot confirm everyone")
	assert.NotRegexp(t, "refresh-token-|"+clientSecret, r.Log())
}

func TestOneTurnAtATime(t *testing.T) {
	r := start(t)
	_, key := r.join("ada")
	asked, release := make(chan struct{}), make(chan struct{})
	r.idp.behave(habits{onRefresh: func() { close(asked); <-release }})
	r.idp.describe("ada", nil)
	slow := r.Command("sso", "confirm", "ada@example.com")
	require.NoError(t, slow.Start())
	<-asked
	assert.Contains(t, r.Fail("sso", "confirm", "ada@example.com"), "is being asked about this person right now")
	assert.Equal(t, 1, r.idp.count(&r.idp.refreshes))

	r.idp.behave(habits{})
	r.idp.know("ada", "staff")
	r.signIn("ada")
	close(release)
	require.NoError(t, slow.Wait())
	assert.True(t, r.opens("/mcp", key), "a late refusal of the old token does not undo a newer sign-in")
	assert.Contains(t, r.confirm("ada"), "is confirmed")
}
