package sso

import (
	"net/http"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

const teamPath, defaultPath = "/mcp/default/team", "/mcp/default/default"

func TestTokensAreChecked(t *testing.T) {
	r := start(t)
	r.join("ada")
	good := r.idp.token("ada", r.URL+"/mcp")
	assert.False(t, r.opens(teamPath, good), "not until the operator says so")
	r.Run("sso", "set", "--accept-tokens", "--audience", "api://patchbay")
	for _, audience := range []string{r.URL, r.URL + "/", r.URL + "/mcp", r.URL + teamPath, r.URL + "/mcp/Default/Team/", "api://patchbay"} {
		for _, path := range []string{"/mcp", teamPath} {
			assert.True(t, r.opens(path, r.idp.token("ada", audience)), "%s at %s", audience, path)
		}
	}
	unsigned, err := jwt.NewWithClaims(jwt.SigningMethodNone, claims{"iss": r.idp.URL, "sub": "ada", "aud": r.URL, "exp": time.Now().Add(time.Hour).Unix()}).SignedString(jwt.UnsafeAllowNoneSignatureType)
	require.NoError(t, err)
	for token, complaint := range map[string]string{
		r.idp.token("ada", clientID):                                 "audience must be",
		r.idp.token("ada", ""):                                       "audience must be",
		r.idp.token("ada", r.URL+"0/mcp"):                            "audience must be",
		r.idp.token("ada", r.URL+teamPath+"/files"):                  "audience must be",
		r.idp.token("ada", r.URL, claims{"exp": 1}):                  "has expired",
		r.idp.token("ada", r.URL, claims{"exp": nil}):                "the token",
		r.idp.token("ada", r.URL, claims{"nbf": 1 << 33}):            "not the identity provider's",
		r.idp.token("ada", r.URL, claims{"iss": "another"}):          "not the identity provider's",
		newProvider(t).token("ada", r.URL, claims{"iss": r.idp.URL}): "not the identity provider's",
		unsigned: "not the identity provider's",
		"e.e.e":  "not the identity provider's",
	} {
		status, message := r.ask(teamPath, token)
		assert.Equal(t, http.StatusUnauthorized, status, complaint)
		assert.Contains(t, message, complaint)
	}
	assert.False(t, r.opens("/api/v1/orgs/default/workspaces/team/mcp", good), "it is no administration token")

	r.idp.rotateKey()
	good = r.idp.token("ada", r.URL)
	assert.True(t, r.opens(teamPath, good))
	brief := r.idp.token("ada", r.URL, claims{"exp": time.Now().Add(2 * time.Second).Unix()})
	require.Eventually(t, func() bool { return !r.opens(teamPath, brief) }, time.Minute, 100*time.Millisecond, "a token that was good is not remembered past its time")

	stranger := newProvider(t).token("ada", r.URL)
	for range 200 {
		r.opens(teamPath, stranger)
	}
	assert.Less(t, r.idp.count(&r.idp.keyFetches), 100, "bad tokens do not each cost the provider a request")
	assert.True(t, r.opens(teamPath, r.idp.token("ada", r.URL)))

	r.Run("sso", "set", "--accept-tokens=false")
	assert.False(t, r.opens(teamPath, good))
}

func TestResourceMetadataNamesTheIssuerWhereItsTokensWork(t *testing.T) {
	r := start(t)
	issuers := func(path string) any {
		return gjson.Get(harness.NewVisitor(t).Open(r.URL+"/.well-known/oauth-protected-resource"+path).Text, "authorization_servers").Value()
	}
	assert.Equal(t, []any{r.URL}, issuers("/mcp"))
	r.Run("sso", "set", "--accept-tokens")
	assert.Equal(t, []any{r.URL, r.idp.URL}, issuers("/mcp"))
	assert.Equal(t, []any{r.URL, r.idp.URL}, issuers(teamPath))
	assert.Equal(t, []any{r.URL}, issuers(teamPath+"/files"))
}

func TestAnOutageIsNotTheTokensFault(t *testing.T) {
	for name, path := range map[string]string{"keys": "/keys", "discovery": "/.well-known/openid-configuration"} {
		t.Run(name, func(t *testing.T) {
			r := start(t, "--accept-tokens")
			r.idp.know("ada", "staff")
			token := r.idp.token("ada", r.URL)
			r.idp.behave(habits{failing: map[string]failure{path: {http.StatusBadGateway, "down"}}})
			status, message := r.ask(teamPath, token)
			assert.Equal(t, http.StatusServiceUnavailable, status)
			assert.Contains(t, message, "keys cannot be fetched")
			assert.NotContains(t, r.Log(), clientSecret)
			r.idp.behave(habits{})
			require.Eventually(t, func() bool { return r.opens(teamPath, token) }, time.Minute, 200*time.Millisecond)
		})
	}
}

func TestTokensChooseAWorkspace(t *testing.T) {
	r := start(t, "--accept-tokens")
	r.join("ada")
	forbids := func(path, token, complaint string) {
		t.Helper()
		status, message := r.ask(path, token)
		assert.Equal(t, http.StatusForbidden, status)
		assert.Contains(t, message, complaint)
	}
	wide, narrow := r.idp.token("ada", r.URL), r.idp.token("ada", r.URL+defaultPath)
	forbids(defaultPath, wide, `belongs to no workspace "default/default"`)
	forbids("/mcp/default/missing", wide, `belongs to no workspace "default/missing"`)
	forbids("/mcp", narrow, `belongs to no workspace "default/default"`)

	r.Run("person", "set", "ada@example.com", "member", "-w", "default")
	forbids("/mcp", wide, "connect to /mcp/ORG/WORKSPACE")
	assert.True(t, r.opens(defaultPath, wide) && r.opens(teamPath, wide) && r.opens("/mcp", narrow))
	forbids(teamPath, narrow, "this token is for "+defaultPath)

	r.Run("person", "remove", "ada@example.com", "-w", "default")
	assert.False(t, r.opens(defaultPath, wide) || r.opens("/mcp", narrow))
}

func TestTokensAloneAreEnough(t *testing.T) {
	r := start(t, "--accept-tokens")
	ago := func(d time.Duration) claims { return claims{"iat": time.Now().Add(-d).Unix()} }
	r.idp.know("ada", "staff")
	assert.False(t, r.opens(teamPath, r.idp.token("ada", r.URL, ago(25*time.Hour))), "it confirms them as of when it was issued")
	early := r.idp.token("ada", r.URL, ago(3*time.Hour))
	assert.True(t, r.opens(teamPath, early))
	assert.Equal(t, "member* team:member*", r.roles("ada"))

	before := r.person("ada")
	assert.True(t, r.opens(teamPath, r.idp.token("ada", r.URL, ago(2*time.Hour), claims{"groups": nil})))
	assert.Equal(t, before, r.person("ada"), "one without groups neither takes mapped roles away nor prolongs them")
	assert.False(t, r.opens(teamPath, r.idp.token("ada", r.URL, ago(time.Hour), claims{"groups": []string{}})))
	assert.False(t, r.opens(teamPath, early), "an older token does not bring the groups back")

	_, message := r.ask(teamPath, r.idp.token("robot", r.URL, claims{"groups": "staff"}))
	assert.Contains(t, message, "sign in to the console once")
	r.withPassword("bob")
	r.idp.know("bob", "staff")
	_, message = r.ask(teamPath, r.idp.token("bob", r.URL))
	assert.Contains(t, message, "has an account with a password")
}

func TestTokenDoesNotOutliveARefusal(t *testing.T) {
	r := start(t, "--accept-tokens")
	r.join("ada")
	used, unused := r.idp.token("ada", r.URL), r.idp.token("ada", r.URL)
	assert.True(t, r.opens(teamPath, used))
	r.idp.describe("ada", nil)
	r.confirm("ada")
	assert.False(t, r.opens(teamPath, used) || r.opens(teamPath, unused))
}

func TestSubjectClaim(t *testing.T) {
	r := start(t, "--accept-tokens", "--subject-claim", "uid")
	r.join("ada")
	assert.True(t, r.opens(teamPath, r.idp.token("her login", r.URL, claims{"uid": "ada"})))
}
