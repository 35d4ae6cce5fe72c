package egress

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// countingServer answers with the host it was asked for.
func countingServer(t *testing.T) (url string, hits *atomic.Int32) {
	hits = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		_, _ = io.WriteString(w, r.Host)
	}))
	t.Cleanup(server.Close)
	return server.URL, hits
}

func transportFor(t *testing.T, p Policy) *Transport {
	transport, err := p.Transport()
	require.NoError(t, err)
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

func get(transport *Transport, url string) error {
	resp, err := (&http.Client{Transport: transport, CheckRedirect: CheckRedirect}).Get(url)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func TestRefusalPrintsACommandThatWorks(t *testing.T) {
	url, hits := countingServer(t)
	for i, host := range []string{"127.0.0.1", "LocalHost", "[::ffff:127.0.0.1]"} {
		url := strings.Replace(url, "127.0.0.1", host, 1)
		var refused *RefusedError
		require.ErrorAs(t, get(transportFor(t, Policy{}), url), &refused)
		require.EqualValues(t, i, hits.Load())

		_, entry, _ := strings.Cut(refused.Error(), "patchbay network allow ")
		require.NoError(t, get(transportFor(t, Policy{Allow: []string{entry}}), url))
	}
}

func TestTrustingOpensOneHostAndPort(t *testing.T) {
	trusted, _ := countingServer(t)
	other, otherHits := countingServer(t)
	data, err := json.Marshal(Policy{}.Trusting(trusted + "/mcp"))
	require.NoError(t, err)
	var policy Policy
	require.NoError(t, json.Unmarshal(data, &policy))

	require.NoError(t, get(transportFor(t, policy), trusted))
	var refused *RefusedError
	assert.ErrorAs(t, get(transportFor(t, policy), strings.Replace(trusted, "127.0.0.1", "localhost", 1)), &refused)
	_, err = policy.DialContext(t.Context(), "tcp", strings.TrimPrefix(other, "http://"))
	assert.ErrorAs(t, err, &refused)

	redirector := httptest.NewServer(http.RedirectHandler(other, http.StatusFound))
	defer redirector.Close()
	assert.ErrorAs(t, get(transportFor(t, policy.Trusting(redirector.URL)), redirector.URL), &refused)
	assert.Zero(t, otherHits.Load())

	assert.Equal(t, []string{"wiki:443"}, Policy{}.Trusting("https://user:pass@Wiki/x").Allow)
	assert.Equal(t, []string{"db:5432", "db:3306"}, Policy{}.Trusting("postgres://ada@db/shop", "mysql://ada@db/shop").Allow)
	assert.Empty(t, Policy{}.Trusting("wiki").Allow)
}

func TestTrustingSharesNothingBetweenCopies(t *testing.T) {
	base := Policy{Allow: make([]string, 0, 4)}
	first := base.Trusting("http://a")
	base.Trusting("http://b")
	assert.Equal(t, []string{"a:80"}, first.Allow)
}

func TestProxy(t *testing.T) {
	proxy, hits := countingServer(t)
	t.Setenv("http_proxy", proxy)
	t.Setenv("no_proxy", "unused.example")
	transport := transportFor(t, Policy{Allow: []string{"wiki.internal"}})
	lookups := 0
	transport.proxy.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		lookups++
		switch public := netip.MustParseAddr("203.0.113.7"); host {
		case "public.example":
			return []netip.Addr{public}, nil
		case "mixed.example":
			return []netip.Addr{public, netip.MustParseAddr("127.0.0.1")}, nil
		}
		return nil, errors.New("no such host")
	}

	for _, host := range []string{"public.example", "public.example", "only-the-proxy-knows.example", "wiki.internal"} {
		require.NoError(t, get(transport, "http://"+host))
	}
	assert.Equal(t, 2, lookups)

	var refused *RefusedError
	for _, url := range []string{"http://mixed.example", "http://[64:ff9b::127.0.0.1]", "http://db.internal", "http://intranet", proxy} {
		assert.ErrorAs(t, get(transport, url), &refused, url)
	}
	assert.ErrorContains(t, get(transport, "http://2130706433"), "not a valid host")
	assert.EqualValues(t, 4, hits.Load())
}
