package mail

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

const (
	// maxCalls leaves room for the user's own programs: Dovecot allows an account ten connections from one address.
	maxCalls  = 4
	maxIdle   = 2
	probeTime = 3 * time.Second
	// callTime is the longest that a call may hold a connection.
	callTime = 10 * time.Minute
)

// connection is signed in to the IMAP server.
type connection struct {
	client *imapclient.Client
	socket net.Conn
}

func (c connection) close() { c.socket.Close() }

// alive is asked before a connection is used again, since servers and routers drop idle ones.
func (c connection) alive(ctx context.Context) bool {
	ctx, cancel := reply.InTime(ctx, probeTime)
	defer cancel()
	keep := context.AfterFunc(ctx, c.close)
	err := c.client.Noop().Wait()
	return keep() && err == nil
}

// pool gives each call a connection to itself, because a connection has one folder open at a time.
type pool struct {
	calls chan struct{}
	idle  chan connection
}

func newPool() pool { return pool{make(chan struct{}, maxCalls), make(chan connection, maxIdle)} }

// inSession makes a tool of a function that needs only the IMAP server.
func inSession[In any](tool func(*session, context.Context, In) (sdk.Result, error)) sdk.ToolFunc[connector, In, sdk.Result] {
	return func(c *connector, ctx context.Context, in In) (result sdk.Result, err error) {
		err = c.use(ctx, func(s *session) error {
			result, err = tool(s, ctx, in)
			return err
		})
		return result, err
	}
}

// use runs do once. Its connection is cut shortly before ctx ends, which leaves time to say what happened.
func (c *connector) use(ctx context.Context, do func(*session) error) error {
	defer reply.ReleaseWhenIdle()
	ctx, cancel := reply.InTime(ctx, callTime)
	defer cancel()
	select {
	case c.pool.calls <- struct{}{}:
		defer func() { <-c.pool.calls }()
	case <-ctx.Done():
		return fmt.Errorf("%d other calls to this account are still running; try again when one ends", maxCalls)
	}
	s := &session{take: func() (connection, error) { return c.take(ctx) }, cutWith: ctx}
	if err := s.connect(); err != nil {
		return err
	}
	err := do(s)
	if !s.keep() {
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("the call's time ran out: %w", err)
		}
		return err
	}
	select {
	case c.pool.idle <- s.connection:
	default:
		s.close()
	}
	return err
}

func (c *connector) take(ctx context.Context) (connection, error) {
	for {
		select {
		case conn := <-c.pool.idle:
			if conn.alive(ctx) {
				return conn, nil
			}
			conn.close()
		default:
			return connectIMAP(ctx, c.imap)
		}
	}
}

func connectIMAP(ctx context.Context, e endpoint) (connection, error) {
	conn, err := signInIMAP(ctx, e, !e.implicitTLS)
	if e.tlsOptional && errors.Is(err, errNoTLS) {
		// The library closes a connection on which STARTTLS was refused.
		return signInIMAP(ctx, e, false)
	}
	return conn, err
}

func signInIMAP(ctx context.Context, e endpoint, startTLS bool) (conn connection, err error) {
	conn.socket, err = e.connect(ctx, func(socket net.Conn, config *tls.Config) error {
		client, err := newIMAPClient(socket, config, startTLS)
		if err != nil {
			return err
		}
		conn.client = client
		err = client.Login(e.user, e.password).Wait()
		if refusal, refused := errors.AsType[*imap.Error](err); refused {
			return signInError{errors.New(refusal.Text)}
		}
		return err
	})
	return conn, err
}

func newIMAPClient(socket net.Conn, config *tls.Config, startTLS bool) (*imapclient.Client, error) {
	options := &imapclient.Options{TLSConfig: config, WordDecoder: email.WordDecoder()}
	if !startTLS {
		client := imapclient.New(socket, options)
		return client, client.WaitGreeting()
	}
	client, err := imapclient.NewStartTLS(socket, options)
	if refusal, refused := errors.AsType[*imap.Error](err); refused && refusal.Type != imap.StatusResponseTypeBye {
		return nil, errNoTLS
	}
	return client, err
}
