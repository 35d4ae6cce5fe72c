//go:build services && unix

package sql_test

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
)

// This file has what the tests on PostgreSQL and MariaDB share.

const password = "s3cret/of?the#shop"

// serverShop is a shop on a server. Its account and its database have one name.
type serverShop struct {
	shop
	name string
	// busy counts the account's sessions.
	busy string
}

func newName() string { return "shop_" + strings.ToLower(rand.Text()[:10]) }

func shopURL(scheme, name, address string) string {
	u := url.URL{Scheme: scheme, User: url.UserPassword(name, password), Host: address, Path: name}
	return u.String()
}

// changedURL returns the setting for the shop's URL after a change.
func (s serverShop) changedURL(t *testing.T, change func(*url.URL)) settings {
	u, err := url.Parse(s.settings["url"])
	require.NoError(t, err)
	change(u)
	return settings{"url": u.String()}
}

func (s serverShop) awaitSessions(t *testing.T, count string) {
	t.Helper()
	require.Eventually(t, func() bool { return s.ask(t, s.busy) == count }, 20*time.Second, 10*time.Millisecond)
}

func runServerSuite(t *testing.T, newShop func(*testing.T) serverShop, more map[string]func(*testing.T, serverShop)) {
	runSuite(t, func(t *testing.T) shop { return newShop(t).shop })
	more["cancelled at the server"] = testCancelledAtTheServer
	more["never twice"] = testNeverTwice
	more["signing in"] = testSigningIn
	for name, test := range more {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newShop(t))
		})
	}
}

// The server's own limit is far off, so only a cancellation can end these statements.
func testCancelledAtTheServer(t *testing.T, s serverShop) {
	server := s.start(t, settings{"timeout_seconds": "600"})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _, _ = server.Call(ctx, "query", args{"sql": s.slow + " /* marked */"}) }()
	marked := s
	marked.busy += " LIKE '%marked%'"
	marked.awaitSessions(t, "1")
	cancel()
	marked.awaitSessions(t, "0")

	// The first rows fill the page, and the server then has nothing to send for hours.
	server.OK("query", s.call("SELECT "+s.long+" /* marked */ FROM orders UNION ALL SELECT concat(("+s.slow+"))", 200_000))
	marked.awaitSessions(t, "0")
}

// checkOwnLimit takes a query for the session's time limit in seconds, and a statement that gives an account one of 20.
func (s serverShop) checkOwnLimit(t *testing.T, limit, shorten string) {
	server := s.start(t, settings{"timeout_seconds": "600"})
	seconds := func() float64 { return gjson.Get(rowsOf(server, args{"sql": limit}), "0.0").Float() }
	assert.InDelta(t, 600, seconds(), 60)
	s.run(t, fmt.Sprintf(shorten, s.name))
	assert.Equal(t, 20.0, seconds())
}

// testNeverTwice loses the reply to a write.
func testNeverTwice(t *testing.T, s serverShop) {
	const write = "UPDATE orders SET total = total + 1 WHERE id = 2"
	// PostgreSQL gets a statement's text once to describe it, and again to run it.
	sendings := int32(1)
	if s.numbered {
		sendings = 2
	}
	var seen atomic.Int32
	throughProxy := s.changedURL(t, func(u *url.URL) {
		u.Host = proxy(t, u.Host, func(request []byte) bool { return bytes.Contains(request, []byte(write)) && seen.Add(1) == sendings })
		u.RawQuery = "sslmode=disable"
	})
	throughProxy["allow_writes"] = "true"
	assert.Contains(t, s.start(t, throughProxy).Fails("execute", args{"sql": write}), rest.OutcomeUnknown)
	assert.Equal(t, sendings, seen.Load())
	assert.Equal(t, "251.00", s.ask(t, "SELECT total FROM orders WHERE id = 2"))
}

// proxy relays connections. After a request that isLast picks, it cuts that connection in place of passing on the reply.
func proxy(t *testing.T, target string, isLast func(request []byte) bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer server.Close()
		var cut atomic.Bool
		go func() {
			_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
				cut.Store(isLast(request))
				return server.Write(request)
			}), client)
		}()
		_, _ = io.Copy(writerFunc(func(reply []byte) (int, error) {
			if cut.Load() {
				return 0, io.ErrClosedPipe
			}
			return client.Write(reply)
		}), server)
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client)
		}
	}()
	return listener.Addr().String()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func testSigningIn(t *testing.T, s serverShop) {
	wrong := s.changedURL(t, func(u *url.URL) { u.User = url.UserPassword(s.name, "not-the-password") })
	err := s.start(t, wrong).Check()
	require.ErrorContains(t, err, "must check the user, password and database")
	assert.NotContains(t, err.Error(), "not-the-password")

	apart := s.changedURL(t, func(u *url.URL) { u.User = nil })
	apart["user"] = s.name
	apart["password"] = password
	assert.NoError(t, s.start(t, apart).Check())
}

// needsAcceptance checks that a server, whose account has just got a right, does nothing until that is accepted. It returns the acceptance.
func (s serverShop) needsAcceptance(t *testing.T, server *sdktest.Server, right string) settings {
	t.Helper()
	assert.Contains(t, server.Fails("query", args{"sql": "SELECT 1"}), "accepted_rights")
	assert.Contains(t, server.Fails("list_tables", nil), right)
	question, asks := errors.AsType[*sdk.Confirm](server.Check())
	require.True(t, asks)
	assert.Contains(t, question.Question, right)
	assert.NotContains(t, question.Question+question.Value, "s3cret")

	ofAnother := settings{question.Setting: strings.Replace(question.Value, s.name, "other", 1)}
	s.start(t, ofAnother).Fails("query", args{"sql": "SELECT 1"})
	accepted := settings{question.Setting: question.Value}
	assert.NoError(t, s.start(t, accepted).Check())
	return accepted
}

// newCertificate returns one that is its own authority, and is for localhost but not for 127.0.0.1.
func newCertificate(t *testing.T, name string) (certificate, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{"localhost"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	require.NoError(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}))
}

// checkTLS takes a server with that certificate, and a query that says whether its own session is encrypted.
func (s serverShop) checkTLS(t *testing.T, certificate, isEncrypted string) {
	stranger, _ := newCertificate(t, "stranger")
	for _, c := range []struct{ host, mode, ca, want string }{
		{"localhost", "verify-full", certificate, "yes"},
		{"localhost", "verify-full", "", "is not trusted"},
		{"localhost", "require", stranger, "is not trusted"},
		{"127.0.0.1", "verify-full", certificate, "is not trusted"},
		{"127.0.0.1", "verify-ca", certificate, "yes"},
		{"127.0.0.1", "require", "", "yes"},
		{"127.0.0.1", "prefer", "", "yes"},
		{"127.0.0.1", "disable", "", "no"},
	} {
		given := s.changedURL(t, func(u *url.URL) {
			u.Host = net.JoinHostPort(c.host, u.Port())
			u.RawQuery = "sslmode=" + c.mode
		})
		given["ca"] = c.ca
		result, err := s.start(t, given).Call(t.Context(), "query", args{"sql": isEncrypted})
		require.NoError(t, err)
		if c.want == "yes" || c.want == "no" {
			assert.Equal(t, `"`+c.want+`"`, field(result, "rows.0.0"), "%s %s: %s", c.host, c.mode, result.Text)
		} else {
			assert.Contains(t, result.Text, c.want, "%s %s", c.host, c.mode)
		}
	}
}
