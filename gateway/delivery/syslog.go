package delivery

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/gateway/ocsf"
	"github.com/patchbay-mcp/patchbay/internal/xstrings"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/egress"
)

// These are numbers of RFC 5424.
const (
	facilityAudit   = 13
	severityWarning = 4
	severityInfo    = 6
)

// maxMessage is just below the size at which rsyslog, by default, cuts a message and so breaks its JSON.
const maxMessage = 8000

// hangUpWindow is how long a collector is given to hang up of its own accord, beyond the time that connecting took.
const hangUpWindow = 50 * time.Millisecond

// syslog sends each event as an RFC 5424 message, framed by its length, over TCP or TLS.
//
// The protocol has no receipts, and a write succeeds even if nobody will read it.
// So each batch has a connection of its own, which the gateway closes for writing.
// A collector closes its side in answer only once it has read all that came before.
type syslog struct {
	endpoint *url.URL
	policy   egress.Policy
	host     string
}

func (s *syslog) send(ctx context.Context, events []ocsf.Event) error {
	var frames []byte
	for _, e := range events {
		frames = appendFrame(frames, s.host, e)
	}
	began := time.Now()
	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	connecting := time.Since(began)
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := conn.Write(frames); err != nil {
		return fmt.Errorf("the collector stopped reading: %w", err)
	}
	if hangsUpWithin(conn, hangUpWindow+connecting) {
		return errors.New("the collector hung up; check that it takes syslog on this port, with TLS only for tls://, and that it asks for no client certificate")
	}
	if err := awaitClose(conn); err != nil {
		return fmt.Errorf("the collector did not read to the end and close the connection: %w", err)
	}
	return nil
}

func (s *syslog) dial(ctx context.Context) (net.Conn, error) {
	if s.endpoint.Scheme == "tls" {
		return s.policy.DialTLSContext(ctx, "tcp", s.endpoint.Host)
	}
	return s.policy.DialContext(ctx, "tcp", s.endpoint.Host)
}

// hangsUpWithin finds a collector that closes or answers unasked, as a balancer with nothing behind it does. That would pass for a receipt.
func hangsUpWithin(conn net.Conn, window time.Duration) bool {
	// Setting a deadline fails only on a closed connection, and then so does reading.
	_ = conn.SetReadDeadline(time.Now().Add(window))
	_, err := conn.Read(make([]byte, 1))
	_ = conn.SetReadDeadline(time.Time{})
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// awaitClose ends the writing side, and waits until the collector ends its own. One that leaves anything unread resets the connection.
func awaitClose(conn net.Conn) error {
	transport := conn
	if secure, isTLS := conn.(*tls.Conn); isTLS {
		if err := secure.CloseWrite(); err != nil {
			return err
		}
		transport = secure.NetConn()
	}
	// A collector that has answered TLS's own notice may be gone already. Reading tells how it left.
	_ = transport.(*net.TCPConn).CloseWrite()
	_, err := conn.Read(make([]byte, 1))
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil:
		return errors.New("it answered, which syslog never does")
	}
	return err
}

// appendFrame adds a message and its length. The JSON has no byte order mark, which collectors' parsers do not expect.
func appendFrame(frames []byte, host string, e ocsf.Event) []byte {
	severity := severityInfo
	if e.Refused() {
		severity = severityWarning
	}
	if host == "" || strings.ContainsFunc(host, func(r rune) bool { return r <= ' ' || r > '~' }) {
		host = "-"
	}
	header := fmt.Sprintf("<%d>1 %s %.255s patchbay - audit - ", facilityAudit*8+severity, e.Unmapped.At, host)
	message := e.JSON()
	if len(header)+len(message) > maxMessage { // Only the reason can be that long.
		e.StatusDetail = xstrings.Clip(e.StatusDetail, 500)
		message = e.JSON()
	}
	return fmt.Appendf(frames, "%d %s%s", len(header)+len(message), header, message)
}
