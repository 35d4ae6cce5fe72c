package authserver

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func (a app) assertEnded(tokens answer) {
	a.t.Helper()
	assert.Equal(a.t, http.StatusUnauthorized, a.status("/mcp", tokens.Access))
	assert.Equal(a.t, "invalid_grant", a.refresh(tokens.Refresh, "").Error)
	assert.Empty(a.t, a.keys())
	assert.Zero(a.t, a.rows("oauth_tokens"))
}

func TestACodeIsGoodOnceAndOnlyAsItWasAskedFor(t *testing.T) {
	r := serve(t)
	a := r.app()
	code := a.code()
	for changes, problem := range map[string]string{
		"code=": "invalid_request", "code_verifier=a&code_verifier=" + verifier: "invalid_request", "client_id=": "invalid_request", "grant_type=": "invalid_request",
		"code=pbc_WRONG": "invalid_grant", "code_verifier=": "invalid_grant", "code_verifier=x" + verifier: "invalid_grant",
		"code_verifier=" + oauth2.S256ChallengeFromVerifier(verifier): "invalid_grant",
		"redirect_uri=http://127.0.0.1/back":                          "invalid_grant", "client_id=" + r.app().id: "invalid_grant", "client_id=unknown": "invalid_client",
		"resource=https://other.example/mcp": "invalid_target", "resource=" + r.url + "/mcp/default/default": "invalid_target",
		"grant_type=password": "unsupported_grant_type", "grant_type=client_credentials": "unauthorized_client",
		"more=" + strings.Repeat("x", 64<<10): "invalid_request",
	} {
		assert.Equal(t, problem, a.redeem(code, changes).Error, "%.80s", changes)
	}
	inURL := "/oauth/token?" + a.with(url.Values{"grant_type": {"authorization_code"}, "code": {code}, "redirect_uri": {callback}, "code_verifier": {verifier}}, "").Encode()
	assert.Equal(t, http.StatusMethodNotAllowed, r.send(http.MethodGet, inURL, "").Status)
	assert.Equal(t, http.StatusBadRequest, r.send(http.MethodPost, inURL, "").Status)

	tokens := a.redeem(code, "resource="+r.url+"/mcp/default/team")
	assert.Equal(t, 3600, tokens.ExpiresIn)
	assert.Equal(t, "invalid_grant", a.redeem(code, "code_verifier=x"+verifier).Error)
	assert.Equal(t, http.StatusOK, r.status("/mcp", tokens.Access), "a code without its verifier ends nothing")
	assert.Equal(t, "invalid_grant", a.redeem(code, "").Error)
	a.assertEnded(tokens)

	weak := r.member.Allow(a.ask("code_challenge="+oauth2.S256ChallengeFromVerifier("short")), "default/team").Query().Get("code")
	assert.Equal(t, "invalid_grant", a.redeem(weak, "code_verifier=short").Error)
}

func TestARedirectURIIsNeededOnlyToChooseAmongSeveral(t *testing.T) {
	r := serve(t)
	a := app{r, r.register(`{"redirect_uris":["` + callback + `"]}`).ID}
	back := r.member.Allow(a.ask("redirect_uri="), "default/team")
	assert.True(t, strings.HasPrefix(back.String(), callback+"?"), back)
	assert.Equal(t, http.StatusOK, r.status("/mcp", a.redeem(back.Query().Get("code"), "redirect_uri=").Access))
}

func TestAClientWithASecretMustSendIt(t *testing.T) {
	r := serve(t)
	made := r.register(`{` + redirects + `,"token_endpoint_auth_method":"client_secret_post"}`)
	a := app{r, made.ID}
	code := a.code()
	assert.Equal(t, http.StatusUnauthorized, a.redeem(code, "").Status)
	assert.Equal(t, "invalid_client", a.redeem(code, "client_secret=wrong").Error)
	basic := r.send(http.MethodPost, "/oauth/revoke", "", "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(a.id+":wrong")))
	assert.Equal(t, http.StatusUnauthorized, basic.Status)
	assert.Contains(t, basic.Header.Get("WWW-Authenticate"), "Basic")
	tokens := a.redeem(code, "client_secret="+made.Secret)
	assert.Equal(t, "invalid_client", a.refresh(tokens.Refresh, "").Error)
	assert.Equal(t, "invalid_client", a.revoke(tokens.Refresh).Error)
	next := a.refresh(tokens.Refresh, "client_secret="+made.Secret)
	require.Equal(t, http.StatusOK, next.Status)

	files, err := filepath.Glob(filepath.Join(r.Data, "patchbay.db*"))
	require.NoError(t, err)
	var stored []byte
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		stored = append(stored, data...)
	}
	assert.True(t, strings.Contains(string(stored), made.ID))
	for _, secret := range append(strings.Split(next.Refresh+"."+tokens.Refresh, "."), made.Secret, code, tokens.Access) {
		assert.False(t, strings.Contains(string(stored), secret), secret)
	}
}

func TestEachTokenServesOnlyItsOwnPurpose(t *testing.T) {
	r := serve(t)
	a := r.app()
	code := a.code()
	first := a.redeem(code, "")
	second := a.refresh(first.Refresh, "")
	for _, token := range []string{code, first.Refresh, second.Refresh} {
		assert.Equal(t, http.StatusUnauthorized, r.status("/mcp", token))
	}
	assert.Equal(t, http.StatusUnauthorized, r.status("/mcp?access_token="+second.Access, ""))
	assert.Equal(t, http.StatusUnauthorized, r.send(http.MethodGet, "/api/v1/status", "", "Authorization", "Bearer "+second.Access).Status)
	assert.Equal(t, "invalid_grant", a.refresh(second.Access, "").Error)
	assert.Equal(t, "invalid_grant", a.refresh(code, "").Error)
	assert.Equal(t, "invalid_grant", r.app().refresh(second.Refresh, "").Error)
	assert.Equal(t, "invalid_target", a.refresh(second.Refresh, "resource="+r.url+"/mcp/default/default").Error)
	assert.Equal(t, http.StatusOK, a.refresh(second.Refresh, "").Status)
}

func TestRefreshesThatCrossAgreeAndALateOneEndsTheConsent(t *testing.T) {
	r := serve(t)
	a := r.app()
	first := a.signIn()
	var crossing [8]answer
	var all sync.WaitGroup
	for i := range crossing {
		all.Go(func() { crossing[i] = a.refresh(first.Refresh, "") })
	}
	all.Wait()
	for _, got := range crossing {
		assert.Equal(t, crossing[0].Refresh, got.Refresh)
		assert.Equal(t, http.StatusOK, r.status("/mcp", got.Access))
	}
	third := a.refresh(crossing[0].Refresh, "")
	assert.Len(t, map[string]bool{first.Refresh: true, crossing[0].Refresh: true, third.Refresh: true}, 3)
	assert.Equal(t, third.Refresh, a.refresh(first.Refresh, "").Refresh, "a straggler catches up")

	r.pass(31 * time.Second)
	last := a.refresh(third.Refresh, "")
	assert.Equal(t, http.StatusOK, r.status("/mcp", last.Access))
	assert.Equal(t, "invalid_grant", a.refresh(first.Refresh, "").Error)
	a.assertEnded(last)
	assert.Contains(t, r.Run("audit", "--changes", "--json"), "used twice")
}

func TestRefreshesAreThrottledWithoutLosingTheConsent(t *testing.T) {
	a := serve(t).app()
	tokens := a.signIn()
	next := tokens
	for i := 0; i <= 240 && next.Status == http.StatusOK; i++ { // a new minute may begin meanwhile
		tokens, next = next, a.refresh(next.Refresh, "")
	}
	assert.Equal(t, http.StatusTooManyRequests, next.Status)
	assert.Equal(t, http.StatusOK, a.status("/mcp", tokens.Access))
}

func TestASessionOutlastsARefreshAndARestart(t *testing.T) {
	r := install(t)
	gateway := r.Serve()
	a := r.enter(gateway.URL, http.DefaultTransport).withFiles().app()
	tokens, code := a.signIn(), a.code()
	session := harness.Connect(t, r.url+"/mcp", tokens.Access, harness.Legacy)
	next := a.refresh(tokens.Refresh, "")
	session.Header.Set("Authorization", "Bearer "+next.Access)
	assert.Contains(t, session.ToolNames(), "files__list_files")

	gateway.Kill()
	r.url = r.Serve().URL
	session.URL = r.url + "/mcp"
	assert.Contains(t, session.ToolNames(), "files__list_files")
	assert.Equal(t, http.StatusOK, a.refresh(next.Refresh, "").Status)
	session.Header.Set("Authorization", "Bearer "+a.redeem(code, "").Access)
	assert.Equal(t, http.StatusNotFound, session.Send(t.Context(), "tools/list", "{}").Status, "another consent is another key")
}

func TestAConsentEndsLikeAnyKey(t *testing.T) {
	r := serve(t)
	a := r.app()
	for _, end := range []func(tokens answer){
		func(answer) { r.Run("key", "revoke", r.keys()[0].ID) },
		func(tokens answer) { assert.Equal(t, http.StatusOK, a.revoke(tokens.Refresh).Status) },
		func(answer) { r.Run("person", "remove", email, "-w", "team") },
	} {
		tokens := a.signIn()
		key := r.keys()[0]
		assert.Equal(t, []string{"Notes", "team", email}, []string{key.Name, key.Workspace, key.Person})
		stream := harness.Connect(t, r.url+"/mcp", tokens.Access, harness.Modern).Listen(t.Context())
		end(tokens)
		stream.Last() // returns once the gateway closes it
		a.assertEnded(tokens)
	}
}

func TestAClientRevokesOnlyItsOwnTokens(t *testing.T) {
	r := serve(t)
	a, other := r.app(), r.app()
	tokens := a.signIn()
	for _, token := range []string{tokens.Access, tokens.Refresh, "unknown"} {
		assert.Equal(t, http.StatusOK, other.revoke(token).Status)
	}
	assert.Equal(t, http.StatusOK, r.status("/mcp", tokens.Access))
	assert.Equal(t, "invalid_request", a.revoke("").Error)
	assert.Equal(t, http.StatusOK, a.revoke(tokens.Access).Status)
	assert.Equal(t, http.StatusUnauthorized, r.status("/mcp", tokens.Access))
	assert.Equal(t, http.StatusOK, r.status("/mcp", a.refresh(tokens.Refresh, "").Access))
}

func TestCodesTokensAndIdleConsentsExpire(t *testing.T) {
	r := serve(t)
	a := r.app()
	tokens, code := a.signIn(), a.code()
	r.pass(5 * time.Minute)
	assert.Equal(t, "invalid_grant", a.redeem(code, "").Error)
	r.pass(55 * time.Minute)
	assert.Equal(t, http.StatusUnauthorized, r.status("/mcp", tokens.Access))
	for range 2 {
		r.pass(29 * 24 * time.Hour)
		tokens = a.refresh(tokens.Refresh, "")
		require.Equal(t, http.StatusOK, tokens.Status)
	}
	r.pass(30 * 24 * time.Hour)
	assert.Equal(t, "invalid_grant", a.refresh(tokens.Refresh, "").Error)
	assert.Equal(t, http.StatusOK, r.status("/mcp", a.signIn().Access), "the client can ask again")
	assert.Len(t, r.keys(), 1, "which clears out what has expired")
}
