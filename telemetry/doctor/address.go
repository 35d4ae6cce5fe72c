package doctor

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"time"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/egress"
)

// renewWithin is how near its end a certificate gets a warning.
const renewWithin = 14 * 24 * time.Hour

// Listen checks the address that a gateway has, or would take. protected says that it has TLS or a proxy.
func Listen(address string, serving, protected bool) Check {
	const name = "listen address"
	detail := "serving at " + address
	if !serving {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return Fail(name, err.Error(), "Stop what is using it, or choose another with --listen or PATCHBAY_LISTEN.")
		}
		_ = listener.Close()
		detail = address + " is free; no gateway is running"
	}
	if host, _, _ := net.SplitHostPort(address); !egress.IsLoopback(host) && !protected {
		return Warn(name, detail+", and other machines reach it without TLS", "Set --tls-cert and --tls-key, or put a proxy with TLS in front and name it with --trusted-proxy.")
	}
	return Pass(name, detail)
}

// PublicURL checks the address that people are given. It sends nothing there.
func PublicURL(public *url.URL) Check {
	if public.Scheme != "https" && !egress.IsLoopback(public.Hostname()) {
		return Warn("public URL", public.String()+" carries keys and passwords in the clear", "Serve it with TLS, and give --public-url an https address.")
	}
	return Pass("public URL", public.String())
}

// TLS checks a certificate's files. host is the name that it should have, or "" if that is not known.
func TLS(certFile, keyFile, host string) Check {
	if certFile+keyFile == "" {
		return Pass("TLS", "not served by the gateway itself")
	}
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return Fail("TLS", err.Error(), "Give --tls-cert and --tls-key a PEM certificate and its key.")
	}
	return certificate(pair.Leaf, host, time.Now())
}

func certificate(leaf *x509.Certificate, host string, now time.Time) Check {
	const renew = "Replace the files with a current certificate. A running gateway reads them again within a minute."
	until := leaf.NotAfter.Format(time.DateOnly)
	switch {
	case now.After(leaf.NotAfter):
		return Fail("TLS", "the certificate expired on "+until, renew)
	case now.Before(leaf.NotBefore):
		return Fail("TLS", "the certificate is not valid before "+leaf.NotBefore.Format(time.RFC3339), "Check this machine's clock.")
	case host != "" && leaf.VerifyHostname(host) != nil:
		return Fail("TLS", "the certificate is not for "+host, "Get one for that name, or correct --public-url.")
	case leaf.NotAfter.Sub(now) < renewWithin:
		return Warn("TLS", "the certificate expires on "+until, renew)
	}
	return Pass("TLS", "the certificate is valid until "+until)
}
