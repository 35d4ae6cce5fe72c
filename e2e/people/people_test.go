package people

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func TestWrongPasswordsAreThrottled(t *testing.T) {
	r := start(t, "--trusted-proxy", "127.0.0.1")
	ada, bo := r.join("ada"), r.join("bo")
	if left := time.Until(time.Now().Truncate(15 * time.Minute).Add(15 * time.Minute)); left < 20*time.Second {
		time.Sleep(left) // the count starts afresh each quarter of an hour
	}
	replies := together(14, func(i int) harness.Visited { return r.signIn([]string{ada.email, " ADA@example.com"}[i%2], "wrong") })
	assert.Len(t, replies[http.StatusUnprocessableEntity], 10)
	assert.Len(t, replies[http.StatusTooManyRequests], 4)
	assert.Contains(t, r.signIn(ada.email, password).Text, "too many attempts")
	assert.Equal(t, http.StatusSeeOther, r.signIn(bo.email, password).Status)
	assert.Contains(t, r.signIn("nobody@example.com", password).Text, "email address or the password is wrong")

	req, err := http.NewRequest(http.MethodPost, r.gateway.URL+"/sign-in", strings.NewReader("email=ada@example.com&password="+strings.ReplaceAll(password, " ", "+")))
	require.NoError(t, err)
	req.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "X-Forwarded-For": {"127.0.0.9"}}
	assert.Equal(t, http.StatusSeeOther, r.bearing("").Send(req).Status, "from another address")
	req.Header.Set("X-Forwarded-For", "127.0.0.9:5678")
	req.Body, _ = req.GetBody()
	assert.Equal(t, http.StatusSeeOther, r.bearing("").Send(req).Status, "which a proxy may write with its port")
	id := r.local.must("GET /audit?actor=" + ada.email).Get("0.actor").Str
	require.Contains(t, id, "usr_")
	assert.Equal(t, http.StatusUnprocessableEntity, r.signIn(id, password).Status, "an id is no second name")
	assert.Equal(t, 10, int(r.local.must("GET /audit?outcome=denied&actor="+ada.email).Get("#").Int()))
}

func TestTheLastOwnerStays(t *testing.T) {
	r := start(t)
	owners := []*user{r.join("ada", "--owner")}
	for _, request := range []string{"DELETE " + acme + "/members/ada@example.com", "PUT " + acme + `/members/ada@example.com {"role":"member"}`, "DELETE /people/ada@example.com"} {
		assert.Contains(t, r.local.refused(http.StatusConflict, request), "would have no owner")
	}
	assert.True(t, owners[0].signedIn())

	owners = append(owners, r.join("bo", "--owner"))
	replies := together(2, func(i int) harness.Visited { return owners[i].ask("DELETE " + acme + "/members/" + owners[i].email) })
	assert.Len(t, replies[http.StatusOK], 1)
	assert.Equal(t, `["owner"]`, r.local.must("GET "+acme+"/members").Get("#.roles.0.role").Raw)
}

func TestTwoChangesToOneRoleOrPlanConflict(t *testing.T) {
	r := start(t)
	r.local.must("PUT " + acme + `/members/ada@example.com {"role":"member"}`)
	plan := fmt.Sprintf(`PUT %s/plan {"servers":3,"revision":%d}`, acme, r.local.must("GET "+acme+"/plan").Get("revision").Int())
	for _, request := range []string{"PUT " + acme + `/members/ada@example.com {"role":"owner","was":"member"}`, plan} {
		replies := together(2, func(int) harness.Visited { return r.local.ask(request) })
		assert.Len(t, replies[http.StatusOK], 1, request)
		assert.Len(t, replies[http.StatusConflict], 1, request)
	}
}

func TestRemovingAPersonEndsTheirAccessAtOnce(t *testing.T) {
	for place, removal := range map[string]string{"workspace": team + "/members", "organization": acme + "/members", "installation": "/people"} {
		t.Run(place, func(t *testing.T) {
			r := start(t)
			r.addFake("acme", "team")
			ada := r.join("ada", "--admin-of", "team")
			r.local.must(`PUT /orgs/default/members/ada@example.com {"role":"member"}`)
			r.local.must(`PUT /orgs/default/workspaces/default/members/ada@example.com {"role":"member"}`)
			key, shared, elsewhere := ada.newKey(team), ada.must("POST "+team+`/keys {"shared":true}`).Get("key").Str, ada.newKey("/orgs/default/workspaces/default")
			given := ada.link("POST " + acme + `/invitations {"email":"bo@example.com","workspaces":{"team":"admin"}}`)
			received := r.local.link("POST " + acme + `/invitations {"email":"ada@example.com","workspaces":{"team":"admin"}}`)
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			streams := []*harness.Reply{
				r.client(key).Listen(ctx),
				harness.Connect(t, r.gateway.URL+"/mcp", key, harness.Legacy).Listen(ctx),
				harness.Connect(t, r.gateway.URL+"/api/v1"+team+"/mcp", ada.token, harness.Modern).Listen(ctx),
			}
			call := r.client(key).Send(ctx, "tools/call", `{"name":"fake__wait","arguments":{"gate":"never"},"_meta":{"progressToken":1}}`)
			progress, _ := call.Next()
			require.Equal(t, "notifications/progress", progress.Method)

			r.local.must("DELETE " + removal + "/ada@example.com")
			for _, stream := range streams {
				require.Equal(t, http.StatusOK, stream.Status)
				stream.Last() // which returns at the stream's end
			}
			require.NoError(t, ctx.Err(), "a stream stayed open")
			ended := call.Last().Error
			require.NotNil(t, ended)
			assert.Contains(t, ended.Message, "access ended")
			assert.False(t, r.works(key))
			assert.True(t, r.works(shared))
			assert.Contains(t, []int{http.StatusUnauthorized, http.StatusNotFound}, ada.ask("GET "+team).Status)
			assert.NotEqual(t, http.StatusSeeOther, r.follow(given, "", password).Status)
			assert.NotEqual(t, http.StatusSeeOther, r.follow(received, "", password).Status, "an earlier invitation is no way back")
			assert.Equal(t, place == "workspace", ada.signedIn())
			assert.Equal(t, place != "installation", r.works(elsewhere))
		})
	}
}

func TestAStreamEndsWithItsAdministrationToken(t *testing.T) {
	r := start(t)
	ada, bo := r.join("ada", "-w", "team"), r.join("bo", "-w", "team")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	listen := func(token, revision string) *harness.Reply {
		stream := harness.Connect(t, r.gateway.URL+"/api/v1"+team+"/mcp", token, revision).Listen(ctx)
		require.Equal(t, http.StatusOK, stream.Status)
		return stream
	}
	kept := listen(ada.token, harness.Modern)
	for _, holder := range []*user{ada, r.local} {
		token := holder.must("POST /tokens {}")
		modern, legacy := listen(token.Get("token").Str, harness.Modern), listen(token.Get("token").Str, harness.Legacy)
		holder.must("DELETE /tokens/" + token.Get("id").Str)
		modern.Last() // which returns at the stream's end
		legacy.Last()
	}
	listen(ada.must(`POST /tokens {"expires_in":"3s"}`).Get("token").Str, harness.Modern).Last()
	reset := listen(bo.token, harness.Modern)
	r.follow(r.local.link("POST /people/"+bo.email+"/reset-links"), "", password)
	reset.Last()
	require.NoError(t, ctx.Err(), "a stream stayed open")

	r.addFake("acme", "team")
	for message, open := kept.Next(); message.Method != "notifications/tools/list_changed"; message, open = kept.Next() {
		require.True(t, open, "the stream of her other token ended")
	}
}

func TestACallEndsWithItsAdministrationToken(t *testing.T) {
	r := start(t)
	r.addFake("acme", "team")
	ada := r.join("ada", "-w", "team")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for _, revision := range []string{harness.Modern, harness.Legacy} {
		token := ada.must("POST /tokens {}")
		call := harness.Connect(t, r.gateway.URL+"/api/v1"+team+"/mcp", token.Get("token").Str, revision).
			Send(ctx, "tools/call", `{"name":"fake__wait","arguments":{"gate":"never"},"_meta":{"progressToken":1}}`)
		progress, _ := call.Next()
		require.Equal(t, "notifications/progress", progress.Method)
		ada.must("DELETE /tokens/" + token.Get("id").Str)
		ended := call.Last().Error
		require.NotNil(t, ended, revision)
		assert.Contains(t, ended.Message, "access ended")
	}

	brief := r.bearing(ada.must(`POST /tokens {"expires_in":"3s"}`).Get("token").Str)
	assert.Contains(t, brief.ask("POST "+team+`/call {"name":"fake__wait","arguments":{"gate":"never"}}`).Text, "access ended")
}

func TestAnOwnerWhoIsDemotedKeepsOnlyTheKeysOfTheirWorkspaces(t *testing.T) {
	r := start(t)
	ada := r.join("ada", "--owner", "-w", "team")
	r.local.must("PUT " + team + `/members/ada@example.com {"role":"member"}`)
	r.local.must("PUT " + acme + `/members/bo@example.com {"role":"owner"}`)
	kept, lost := ada.newKey(team), ada.newKey(acme+"/workspaces/default")
	require.True(t, r.works(lost))
	r.local.must("PUT " + acme + `/members/ada@example.com {"role":"member"}`)
	assert.True(t, r.works(kept))
	assert.False(t, r.works(lost))
}

func TestListsShowOnlyWhatIsOnesOwn(t *testing.T) {
	r := start(t)
	ada, bo := r.join("ada", "-w", "team"), r.join("bo", "--admin-of", "default")
	ada.newKey(team)
	r.local.newKey(team)
	bo.newKey(acme + "/workspaces/default")
	bo.must("POST " + acme + `/invitations {"email":"cy@example.com","workspaces":{"default":"member"}}`)
	for request, want := range map[string]string{
		"/orgs #.name": `["acme"]`, "/tokens #.person": `["ada@example.com"]`, "/status [data_dir,pid]": `[]`,
		acme + "/workspaces #.name": `["team"]`, acme + "/keys #.person": `["ada@example.com"]`, acme + "/invitations @this": `[]`,
		acme + "/members #.roles.#.workspace": `[["team"],[]]`, acme + "/audit #.person": `["ada@example.com","ada@example.com"]`,
	} {
		path, query, _ := strings.Cut(request, " ")
		assert.JSONEq(t, want, ada.must("GET "+path).Get(query).Raw, path)
	}
}

func TestATokenGivesTheRemoteCLIItsPersonsRights(t *testing.T) {
	r := start(t)
	ada := r.join("ada", "-w", "team")
	remote := harness.Install(t)
	remote.Env = append(remote.Env, "PATCHBAY_URL="+r.gateway.URL, "PATCHBAY_TOKEN="+ada.token)
	assert.Contains(t, remote.Run("person", "whoami"), "member of acme/team")
	assert.True(t, r.works(remote.Run("key", "create", "-w", "team")), "her only organization needs no naming")
	assert.Contains(t, remote.Fail("key", "list", "--org", "default"), `no org "default"`)
	assert.Contains(t, remote.Fail("workspace", "create", "more", "--org", "acme"), "only the organization's owners")
	assert.NotContains(t, remote.Run("status"), "process", "which only the operator is told")
	r.Run("person", "set", ada.email, "owner", "--org", "acme")
	remote.Run("workspace", "create", "more")
	remote.Run("var", "set", "NAME", "value", "-w", "more")
	assert.NoDirExists(t, remote.Data)

	assert.False(t, r.works(ada.token), "a token is no key")
	listed := ada.must("GET /tokens")
	assert.NotContains(t, listed.Raw, ada.token)
	remote.Run("token", "revoke", listed.Get("0.id").Str)
	assert.Contains(t, remote.Fail("person", "whoami"), "administration token")
}

func TestTheAuditLogSaysWhatWasChangedAndHoldsNoSecret(t *testing.T) {
	r := start(t)
	ada := r.join("ada", "--admin-of", "team")
	key := ada.newKey(team)
	ada.must("POST " + acme + `/keys/revoke {"key":"` + key + `"}`)
	ada.must(`PATCH /account {"password":"another long password","old_password":"` + password + `"}`)
	ada.ask("PUT " + acme + `/plan {"servers":99}`)
	r.Run("person", "set", ada.email, "operator")
	r.join("bo").ask("POST /stop")
	r.Run("stop")
	r.Run("stop") // which finds nothing to stop
	var log strings.Builder
	for _, record := range r.changes() {
		fmt.Fprintln(&log, record.Person, record.Outcome, record.Name)
	}
	for _, line := range []string{
		" ok invite a person: ada@example.com as member, admin of team\n", "ada@example.com ok accept an invitation\n", "ada@example.com ok revoke a key: key_",
		"ada@example.com ok edit one's account: password\n", `ada@example.com denied set a plan: {"servers":99}`, " ok edit an account: ada@example.com as operator\n",
		"bo@example.com denied stop the gateway\n",
	} {
		assert.Contains(t, log.String(), line)
	}
	assert.Equal(t, 1, strings.Count(log.String(), " ok stop the gateway\n"))
	assert.NotRegexp(t, "pb[a-z]_|long", log.String())
}
