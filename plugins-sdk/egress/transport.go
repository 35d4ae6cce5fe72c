package egress

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Transport is an [http.RoundTripper] that obeys a [Policy]. It sets no
// deadline on a reply: that belongs to the request's context.
type Transport struct {
	direct *http.Transport
	// proxy is nil when the environment names none.
	proxy *proxyRoute
}

// Transport returns a new connection pool that obeys the policy and the
// variables HTTP_PROXY, HTTPS_PROXY and NO_PROXY as they are now.
func (p Policy) Transport() (*Transport, error) {
	allowed, err := parseAllowList(p.Allow)
	if err != nil {
		return nil, err
	}
	roots, err := p.roots()
	if err != nil {
		return nil, err
	}
	pool := func() *http.Transport {
		return &http.Transport{
			DialContext:            (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSClientConfig:        &tls.Config{RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(0)},
			TLSHandshakeTimeout:    10 * time.Second,
			ForceAttemptHTTP2:      true,
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			MaxIdleConns:           1024,
			MaxIdleConnsPerHost:    512,
			IdleConnTimeout:        90 * time.Second,
			MaxResponseHeaderBytes: 256 << 10,
		}
	}
	t := &Transport{direct: pool()}
	t.direct.DialContext = allowed.dial
	if env := httpproxy.FromEnvironment(); env.HTTPProxy != "" || env.HTTPSProxy != "" {
		t.proxy = newProxyRoute(env, pool(), allowed)
	}
	return t, nil
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	var route http.RoundTripper = t.direct
	if t.proxy != nil && t.proxy.carries(req) {
		route = t.proxy
	}
	resp, err := route.RoundTrip(req)
	if err != nil {
		return nil, WithTrustRemedy(err)
	}
	return resp, nil
}

// CloseIdleConnections closes the connections that carry no request.
func (t *Transport) CloseIdleConnections() {
	t.direct.CloseIdleConnections()
	if t.proxy != nil {
		t.proxy.pool.CloseIdleConnections()
	}
}

// WithTrustRemedy adds to the error of an unknown certificate authority how to trust it.
func WithTrustRemedy(err error) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w; if that authority is your own, the operator can trust it: patchbay ca add FILE", err)
	}
	return err
}

// Unsent reports whether an error of a [Transport] came before any connection, so that nothing was sent.
func Unsent(err error) bool {
	_, refused := errors.AsType[*RefusedError](err)
	failed, ok := errors.AsType[*net.OpError](err)
	return refused || ok && failed.Op == "dial"
}
