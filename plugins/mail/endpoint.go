package mail

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/egress"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

const connectTime = 20 * time.Second

// errNoTLS ends a connection before the password is sent.
var errNoTLS = errors.New("it does not offer STARTTLS, and the password is never sent without TLS")

type protocol struct {
	// name starts the names of the protocol's settings.
	name         string
	implicitPort int
}

var (
	imapProtocol = protocol{"imap", 993}
	smtpProtocol = protocol{"smtp", 465}
)

// endpoint is a server to sign in to.
type endpoint struct {
	protocol
	host, address  string
	user, password string
	// implicitTLS starts TLS at once. Otherwise STARTTLS does.
	implicitTLS bool
	// tlsOptional lets a server on this machine do without STARTTLS.
	tlsOptional bool
}

func newEndpoint(p protocol, host string, port int, mode string) (endpoint, error) {
	host = strings.Trim(strings.TrimSpace(host), "[]")
	if host == "" || strings.ContainsAny(host, "@/ ") || strings.Count(host, ":") == 1 {
		return endpoint{}, fmt.Errorf(`setting "%s_host" must be a name or address alone; the port is the setting "%[1]s_port"`, p.name)
	}
	if port < 1 || port > 65535 {
		return endpoint{}, fmt.Errorf(`setting "%s_port" must be from 1 to 65535`, p.name)
	}
	return endpoint{
		protocol: p, host: host, address: net.JoinHostPort(host, strconv.Itoa(port)),
		implicitTLS: mode == "implicit" || mode == "auto" && port == p.implicitPort,
		tlsOptional: mode == "auto" && egress.IsLoopback(host),
	}, nil
}

func (e endpoint) String() string { return "the " + strings.ToUpper(e.name) + " server " + e.address }

// connect dials, and has signIn speak the protocol until the server is ready for use.
// It returns the socket: closing that ends whatever waits on the connection.
func (e endpoint) connect(ctx context.Context, signIn func(net.Conn, *tls.Config) error) (net.Conn, error) {
	ctx, cancel := reply.InTime(ctx, connectTime)
	defer cancel()
	config, err := sdk.TLSConfig(ctx, e.host)
	if err != nil {
		return nil, err
	}
	socket, err := sdk.Dial(ctx, "tcp", e.address)
	if err != nil {
		return nil, fmt.Errorf("could not reach %s: %w", e, err)
	}
	keep := context.AfterFunc(ctx, func() { socket.Close() })
	err = e.start(socket, config, signIn)
	if !keep() {
		return nil, fmt.Errorf("%s did not answer in time; an administrator must check %s_port and %[2]s_tls", e, e.name)
	}
	if err != nil {
		socket.Close()
		return nil, e.explain(err)
	}
	return socket, nil
}

func (e endpoint) start(socket net.Conn, config *tls.Config, signIn func(net.Conn, *tls.Config) error) error {
	if !e.implicitTLS {
		return signIn(socket, config)
	}
	secured := tls.Client(socket, config)
	if err := secured.Handshake(); err != nil {
		return err
	}
	return signIn(secured, config)
}

// signInError is a server's refusal of the name and password.
type signInError struct{ error }

func (e endpoint) explain(err error) error {
	if _, refused := errors.AsType[signInError](err); refused {
		return fmt.Errorf("%s refused to sign in %q (%w); an administrator must check the name and password, and whether the provider requires an app password", e, e.user, err)
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%s is not trusted: %w", e, egress.WithTrustRemedy(err))
	}
	return fmt.Errorf("could not sign in to %s: %w; an administrator must check %s_port and %[3]s_tls", e, err, e.name)
}
