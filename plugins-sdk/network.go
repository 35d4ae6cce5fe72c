package sdk

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/egress"
)

// unrestricted is the rule for a plugin that no gateway started: its user runs it for themselves.
var unrestricted = egress.Policy{Allow: []string{"0.0.0.0/0", "::/0"}}

// publicOnly is the rule for a context that no call made.
var publicOnly egress.Policy

// networkOf returns the address rules that apply to a call.
func networkOf(ctx context.Context) *egress.Policy {
	c := callOf(ctx)
	if c == nil {
		return &publicOnly
	}
	if policy := c.session.network.Load(); policy != nil {
		return policy
	}
	return &unrestricted
}

// Dial connects under the gateway's address rules: a private address is refused
// unless the operator allowed it, or gave it in the setting host or one that
// ends in _url. ctx must be that of a call or hook. The plugin must declare [UsesNetwork].
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return networkOf(ctx).DialContext(ctx, network, address)
}

// TLSConfig returns the settings for TLS to a host over a connection from [Dial].
// They trust the gateway's private authorities too. ctx must be that of a call or hook.
func TLSConfig(ctx context.Context, host string) (*tls.Config, error) {
	return networkOf(ctx).TLSConfig(host)
}

// Transport is a connection pool that holds each request to the gateway's
// address rules and authorities as they are at that moment. A request's context
// must be that of a call or hook. The zero value is ready; package rest builds on it.
type Transport struct {
	mu     sync.Mutex
	policy *egress.Policy
	pool   *egress.Transport
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	pool, err := t.poolFor(networkOf(req.Context()))
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	return pool.RoundTrip(req)
}

// poolFor starts afresh when the rules change: an open connection was checked only against the old ones.
func (t *Transport) poolFor(policy *egress.Policy) (*egress.Transport, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if policy != t.policy {
		pool, err := policy.Transport()
		if err != nil {
			return nil, err
		}
		if t.pool != nil {
			t.pool.CloseIdleConnections()
		}
		t.policy = policy
		t.pool = pool
	}
	return t.pool, nil
}

// WithoutURL drops the `Get "https://…": ` that an [http.Client] puts before
// its errors, since a URL can hold a token or a signature. The causes stay.
// The SDK does this to every error that a connector returns; call it before
// quoting one anywhere else.
func WithoutURL(err error) error {
	if _, ok := errors.AsType[*url.Error](err); !ok {
		return err
	}
	return reworded{dropURLs(err.Error(), err), err}
}

// dropURLs takes out of text the URL of each request among err's causes.
func dropURLs(text string, err error) string {
	switch err := err.(type) { //nolint:errorlint // it walks the causes itself, to find all of them
	case *url.Error:
		return dropURLs(strings.ReplaceAll(text, err.Error(), fmt.Sprint(err.Err)), err.Err)
	case interface{ Unwrap() error }:
		return dropURLs(text, err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, cause := range err.Unwrap() {
			text = dropURLs(text, cause)
		}
	}
	return text
}

type reworded struct {
	text  string
	cause error
}

func (e reworded) Error() string { return e.text }
func (e reworded) Unwrap() error { return e.cause }
