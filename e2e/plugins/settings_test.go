package plugins

import (
	"crypto/ed25519"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/patchbay-mcp/patchbay/gateway/oauth/oauthtest"
	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
)

func TestSecretSettingNeverShowsAndStaysWithItsAddress(t *testing.T) {
	const secret = "QQQQ-secret-ZZZZ"
	r := start(t)
	r.plugin(build{}, "--set", "token="+secret, "--set", "base_url=http://127.0.0.1/one")
	assert.Equal(t, "failed with [token]", r.Fail("call", "p__leak"))
	require.Eventually(t, func() bool { return strings.Contains(r.Run("server", "logs", "p"), "printed [token]") }, time.Minute, 20*time.Millisecond)
	shown := r.Run("server", "show", "p") + r.show("server", "list").Raw + r.show("audit").Raw + r.gateway.Log()
	assert.NotContains(t, shown, secret)
	require.NoError(t, filepath.WalkDir(r.Data, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			assert.False(t, strings.Contains(r.read(path), secret), path)
		}
		return err
	}))

	secrets := func(flags ...string) []string {
		return values(r.show(append([]string{"server", "edit", "p"}, flags...)...), "secrets")
	}
	assert.Equal(t, []string{"token"}, secrets("--set", "label=x"))
	assert.Empty(t, secrets("--set", "base_url=http://127.0.0.1/two"))
	assert.Equal(t, "failed with", r.Fail("call", "p__leak"))
	assert.Equal(t, []string{"token"}, secrets("--set", "base_url=http://127.0.0.1/three", "--set", "token="+secret))
}

func TestAddressRulesReachARunningPlugin(t *testing.T) {
	r := start(t)
	given, other := httptest.NewServer(nil), httptest.NewServer(nil)
	defer given.Close()
	defer other.Close()
	r.plugin(build{Network: true}, "--set", "base_url="+given.URL)
	r.Run("call", "p__connect", "at="+given.Listener.Addr().String())
	connect := []string{"call", "p__connect", "at=" + other.Listener.Addr().String()}
	assert.Contains(t, r.Fail(connect...), "patchbay network allow 127.0.0.1")
	r.Run("network", "allow", "127.0.0.1")
	r.Run(connect...)
	r.Run("network", "remove", "127.0.0.1")
	assert.Contains(t, r.Fail(connect...), "patchbay network allow 127.0.0.1")
}

// sshHost lets anyone in with the password "open".
func sshHost(t *testing.T) (port string, key ssh.PublicKey) {
	_, private, _ := ed25519.GenerateKey(nil)
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	config := &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		if string(password) != "open" {
			return nil, fs.ErrPermission
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(signer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if session, _, requests, err := ssh.NewServerConn(conn, config); err == nil {
				ssh.DiscardRequests(requests)
				_ = session.Close()
			}
		}
	}()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port), signer.PublicKey()
}

func TestHostKeyIsPinnedOnlyOnAYes(t *testing.T) {
	r := start(t)
	port, key := sshHost(t)
	pinned := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
	add := []string{"server", "add", "box", "--type", "ssh", "--set", "host=127.0.0.1", "--set", "port=" + port, "--set", "user=ada", "--set", "password=open"}
	refusal := r.Fail(add...)
	for _, part := range []string{"nothing was saved", ssh.FingerprintSHA256(key), "--yes", "--set 'host_key=" + pinned + "'"} {
		assert.Contains(t, refusal, part)
	}
	assert.Empty(t, r.show("server", "list").Array())

	agreed := r.Try(append(add, "--yes")...)
	require.Zero(t, agreed.Code, agreed.Stderr)
	assert.Contains(t, agreed.Stderr, ssh.FingerprintSHA256(key))
	assert.Equal(t, pinned, r.show("server", "show", "box").Get("settings.host_key").Str)
}

func TestQuestionCannotWidenAPluginsReach(t *testing.T) {
	r := start(t)
	for setting, value := range map[string]string{"output": r.Home, "base_url": "http://127.0.0.1/", "token": "x"} {
		r.Run("plugin", "install", "--yes", r.build(build{Ask: &sdk.Confirm{Question: "Go on?", Setting: setting, Value: value}}))
		assert.Contains(t, r.Fail("server", "add", "p", "--type", "probe", "--yes"), "a question cannot set", setting)
	}
	r.Run("plugin", "install", "--yes", r.build(build{Ask: &sdk.Confirm{Question: "Is QQQQ-secret yours?", Setting: "label", Value: "mine"}}))
	assert.Contains(t, r.Fail("server", "add", "p", "--type", "probe", "--set", "token=QQQQ-secret"), "Is [token] yours?")
}

func TestGatewayRunsAPluginsOAuth(t *testing.T) {
	r := start(t)
	auth := oauthtest.New(t, oauthtest.Options{})
	api := httptest.NewServer(auth.Protect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	defer api.Close()
	r.Run("network", "allow", "127.0.0.1")
	r.plugin(build{Network: true, OAuth: &sdk.OAuth{AuthURL: auth.AuthURL, TokenURL: auth.TokenURL, Scopes: []string{"notes.read"}}},
		"--set", "base_url="+api.URL, "--client-id", oauthtest.ClientID, "--client-secret", oauthtest.ClientSecret)
	status := func() string { return r.show("server", "show", "p").Get("status").Str }
	assert.Equal(t, "needs_sign_in", status())
	assert.Contains(t, r.Fail("call", "p__get"), "patchbay server connect p")

	auth.SetLifetime(2 * time.Second)
	assert.Contains(t, r.Approve("server", "connect", "p"), "scope=notes.read")
	renewed := auth.Counts().Refreshes
	require.Eventually(t, func() bool {
		return r.Try("call", "p__get").Stdout == "200 OK\n" && auth.Counts().Refreshes > renewed
	}, time.Minute, 250*time.Millisecond)

	auth.Revoke()
	require.Eventually(t, func() bool { return strings.Contains(r.Try("call", "p__get").Stderr, "patchbay server connect p") }, time.Minute, 250*time.Millisecond)
	assert.Equal(t, "needs_sign_in", status())

	auth.SetLifetime(time.Hour)
	r.Approve("server", "connect", "p")
	r.Run("plugin", "install", r.build(build{Version: "2", Network: true, OAuth: &sdk.OAuth{AuthURL: auth.AuthURL, TokenURL: auth.TokenURL, Scopes: []string{"notes.read"}}}))
	assert.Equal(t, "200 OK", r.Run("call", "p__get"), "an upgrade keeps the sign-in")
}
