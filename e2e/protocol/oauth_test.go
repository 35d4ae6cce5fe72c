package protocol

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/gateway/oauth/oauthtest"
)

// protected is a fake behind an authorization server.
type protected struct {
	*oauthtest.Server
	fake *fake
	URL  string
}

func protect(r *rig, revision string, options oauthtest.Options) protected {
	r.Run("network", "allow", "127.0.0.1")
	p := protected{Server: oauthtest.New(r.t, options), fake: newFake(r.t, revision)}
	p.URL = serve(r.t, p.Protect(p.fake)).URL + "/mcp"
	return p
}

func TestConnectOpensTheBrowser(t *testing.T) {
	bin := t.TempDir()
	opened := filepath.Join(bin, "opened")
	for _, opener := range []string{"xdg-open", "open"} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, opener), []byte("#!/bin/sh\necho \"$1\" > '"+opened+"'\n"), 0o755))
	}
	r := start(t, "PATH="+bin)
	p := protect(r, modern, oauthtest.Options{})
	assert.Contains(t, r.add("s", p.URL), "needs sign-in")
	assert.Equal(t, "needs_sign_in", r.status("s"))

	output, err := r.Attend(func(address string, _ io.Writer) {
		eventually(t, "the browser is opened", func() bool {
			given, _ := os.ReadFile(opened)
			return string(given) == address+"\n"
		})
		resp, err := http.Get(address)
		require.NoError(t, err)
		defer resp.Body.Close()
		assert.Equal(t, http.StatusOK, resp.StatusCode)
	}, "server", "connect", "s")
	require.NoError(t, err, output)
	assert.Contains(t, output, "Connected s: 1 tool")
	assert.Equal(t, "{}", r.client(legacy).Call("s__echo", "{}").Text())
}

func TestConnectRefusesAnotherSignInsAddress(t *testing.T) {
	r := start(t)
	p := protect(r, legacy, oauthtest.Options{})
	r.add("s", p.URL)
	output, err := r.Attend(func(address string, terminal io.Writer) {
		back, err := oauthtest.Approve(address)
		require.NoError(t, err)
		fmt.Fprintln(terminal, strings.Replace(back.String(), "state=", "state=x", 1))
	}, "server", "connect", "s", "--no-browser")
	assert.Error(t, err, output)
	assert.Zero(t, p.Counts().Exchanges)
	assert.Equal(t, "needs_sign_in", r.status("s"))
}

// The issuer has a path, and so has its registration endpoint.
func TestOAuthDiscoveryAndOAuthRegistration(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{oldest, legacy, modern} {
		t.Run(revision, func(t *testing.T) {
			r := start(t)
			p := protect(r, revision, oauthtest.Options{IssuerPath: "/realms/team"})
			r.gateway.Stop() // the commands manage without
			r.add("s", p.URL)
			r.Approve("server", "connect", "s")
			assert.Equal(t, 1, p.Counts().Registrations)
			assert.Equal(t, `{"a":1}`, r.Run("call", "-w", "team", "s__echo", "--args", `{"a":1}`))

			token := strings.TrimPrefix(p.fake.requests("tools/call")[0].request.Header.Get("Authorization"), "Bearer ")
			require.NotEmpty(t, token)
			require.NoError(t, filepath.WalkDir(r.Data, func(path string, _ os.DirEntry, err error) error {
				content, _ := os.ReadFile(path) // a folder has none
				assert.False(t, strings.Contains(string(content), token), path)
				return err
			}))
		})
	}
}

func TestDiscoveryCannotLeadToAPrivateAddress(t *testing.T) {
	r := start(t)
	p := protect(r, legacy, oauthtest.Options{})
	r.Run("network", "remove", "127.0.0.1")
	r.add("s", p.URL)
	assert.Contains(t, r.Fail("server", "connect", "s", "--no-browser"), "patchbay network allow 127.0.0.1")
	assert.Zero(t, p.Counts().Registrations)
}

func TestTokenNotRefreshed(t *testing.T) {
	r := start(t)
	p := protect(r, legacy, oauthtest.Options{})
	r.add("s", p.URL)
	r.Approve("server", "connect", "s")
	c := r.client(modern)
	p.ExpireAccessTokens()
	assert.Equal(t, "{}", c.Call("s__echo", "{}").Text())

	p.SetOutage(http.StatusServiceUnavailable)
	p.ExpireAccessTokens()
	assert.Contains(t, c.Call("s__echo", "{}").Text(), "The call was not run")
	assert.NotEqual(t, "needs_sign_in", r.status("s"), "an outage is no reason to sign in again")
	p.SetOutage(0)
	eventually(t, "calls work again", func() bool { return c.Call("s__echo", "{}").Text() == "{}" })

	p.Revoke()
	assert.Contains(t, c.Call("s__echo", "{}").Text(), "Reconnect this server with `patchbay server connect s`")
	assert.Equal(t, "needs_sign_in", r.status("s"))
	assert.Equal(t, []string{"s__echo"}, c.ToolNames())

	r.Approve("server", "connect", "s")
	assert.Equal(t, "{}", c.Call("s__echo", "{}").Text())
	assert.Equal(t, "running", r.status("s"))
}

func TestRefreshRaceOutbound(t *testing.T) {
	const callers = 8
	r, refused := start(t), make(chan struct{})
	p := protect(r, modern, oauthtest.Options{BeforeTokenReply: func(form url.Values) {
		if form.Has("refresh_token") {
			select {
			case <-refused:
			case <-t.Context().Done():
			}
		}
	}})
	r.add("s", p.URL)
	r.Approve("server", "connect", "s")
	c := r.client(modern)
	c.Call("s__echo", "{}")
	p.ExpireAccessTokens()
	before := p.Counts().Challenged
	var calls sync.WaitGroup
	for range callers {
		calls.Go(func() { assert.Equal(t, "{}", c.Call("s__echo", "{}").Text()) })
	}
	eventually(t, "all wait for a token", func() bool { return p.Counts().Challenged >= before+callers })
	close(refused)
	calls.Wait()
	assert.Equal(t, 1, p.Counts().Refreshes)

	// The winner's single-use token is the one that was stored.
	r.gateway.Stop()
	p.ExpireAccessTokens()
	r.Run("call", "-w", "team", "s__echo")
	assert.Equal(t, 2, p.Counts().Refreshes)
}

func TestScopeStepUp(t *testing.T) {
	r := start(t)
	p := protect(r, modern, oauthtest.Options{})
	p.RequireScopes("read")
	r.add("s", p.URL)
	r.Approve("server", "connect", "s")
	c := r.client(legacy)
	assert.Equal(t, "{}", c.Call("s__echo", "{}").Text())
	p.RequireScopes("read", "write")
	assert.Regexp(t, "write.*patchbay server connect s", c.Call("s__echo", "{}").Text())
	r.Approve("server", "connect", "s")
	assert.Equal(t, "{}", c.Call("s__echo", "{}").Text())
}

func TestAnotherUsersToken(t *testing.T) {
	r := start(t)
	p := protect(r, legacy, oauthtest.Options{})
	r.add("theirs", p.URL)
	r.Approve("server", "connect", "theirs")
	r.add("mine", p.URL)
	assert.Contains(t, r.client(legacy).Call("mine__echo", "{}").Text(), "patchbay server connect mine")
	assert.Empty(t, p.fake.requests("tools/call"))
}

func TestClientCredentials(t *testing.T) {
	r := start(t)
	p := protect(r, legacy, oauthtest.Options{})
	flags := []string{"--client-credentials", "--client-id", oauthtest.ClientID, "--client-secret"}
	assert.Contains(t, r.refuse(p.URL, append(flags, "mistyped")...), "refuses the client credentials")
	r.add("s", p.URL, append(flags, oauthtest.ClientSecret)...)
	p.Revoke()
	assert.Equal(t, "{}", r.client(modern).Call("s__echo", "{}").Text())
	assert.Zero(t, p.Counts().Authorizations)
}
