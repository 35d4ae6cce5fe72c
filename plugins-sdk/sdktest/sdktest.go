// Package sdktest runs a plugin inside a test, with no gateway. It speaks to
// the plugin as the gateway does: MCP lines on pipes, and gRPC.
//
//	server := sdktest.Start(t, Plugin(), sdktest.Settings{"greeting": "Hi"})
//	text := server.OK("greet", sdktest.Args{"name": "Ada"}).Text
package sdktest

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/lines"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/protocol"
)

// Settings are given as an administrator types them; a list has one item a line.
type Settings map[string]string

// Server is a plugin that runs until its test ends. It is safe for concurrent use.
type Server struct {
	// Workspace is what the plugin reaches through the host service.
	Workspace *Workspace

	allowed, trusted []string

	t       testing.TB
	control protocol.PluginClient
	out     *lines.Writer
	log     log
	close   func()

	mu      sync.Mutex
	lastID  int
	pending map[int]*exchange
}

// Start opens the plugin, and fails the test if that fails.
func Start(t testing.TB, plugin *sdk.Plugin, settings Settings) *Server {
	t.Helper()
	s := New(t, plugin, settings)
	if err := s.Open(); err != nil {
		t.Fatalf("open the plugin: %v", err)
	}
	return s
}

// New is [Start] without [Server.Open], for a test of opening itself.
func New(t testing.TB, plugin *sdk.Plugin, settings Settings) *Server {
	t.Helper()
	env := map[string]string{}
	unknown := maps.Clone(settings)
	for _, setting := range plugin.Manifest().GetSettings() {
		env[setting.Variable()] = settings[setting.GetName()]
		delete(unknown, setting.GetName())
	}
	if len(unknown) > 0 {
		t.Fatalf("the plugin has no setting %q", slices.Sorted(maps.Keys(unknown)))
	}

	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	s := &Server{
		Workspace: &Workspace{granted: plugin.Manifest().GetUsesFiles(), files: map[string][]byte{}},
		t:         t, out: lines.NewWriter(requests), pending: map[int]*exchange{},
	}
	service, run := plugin.Attach(stdin, stdout, &s.log, func(name string) string { return env[name] })
	s.control = connect(t, service)
	s.Allow("127.0.0.0/8", "::1")

	var running sync.WaitGroup
	running.Go(func() {
		run()
		stdout.Close()
	})
	running.Go(func() { s.receive(replies) })
	go protocol.ServeHost(t.Context(), s.control, host{s.Workspace})
	s.close = sync.OnceFunc(func() {
		s.out.Close()
		<-s.out.Done()
		requests.Close()
		running.Wait()
	})
	t.Cleanup(func() {
		s.Close()
		if t.Failed() && s.Log() != "" {
			t.Logf("the plugin's log:\n%s", s.Log())
		}
	})
	return s
}

func connect(t testing.TB, service protocol.PluginServer) protocol.PluginClient {
	listener := bufconn.Listen(protocol.ChunkSize)
	server := grpc.NewServer()
	protocol.RegisterPluginServer(server, service)
	go func() { _ = server.Serve(listener) }() // Serve returns when the server is stopped.
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient("passthrough:plugin", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	if err != nil {
		t.Fatalf("connect to the plugin: %v", err)
	}
	t.Cleanup(func() { conn.Close() })
	return protocol.NewPluginClient(conn)
}

// Open has the plugin read its settings and run its [sdk.OnOpen].
func (s *Server) Open() error { return plain(s.control.Open(s.t.Context(), &protocol.Empty{})) }

// Close ends the plugin's input and waits for it to stop, which runs its [sdk.OnClose]. The test's end does that too.
func (s *Server) Close() { s.close() }

// Allow replaces the private addresses that the plugin may reach, which are at
// first the loopback ones.
func (s *Server) Allow(hostsOrRanges ...string) {
	s.allowed = hostsOrRanges
	s.setNetwork()
}

// Trust replaces the certificate authorities, in PEM, that the plugin trusts besides the system's.
func (s *Server) Trust(authorities ...string) {
	s.trusted = authorities
	s.setNetwork()
}

func (s *Server) setNetwork() {
	if err := plain(s.control.SetNetwork(s.t.Context(), &protocol.Network{Allow: s.allowed, Cas: s.trusted})); err != nil {
		s.t.Fatalf("set the address rules: %v", err)
	}
}

// Check runs the connection test. Its error can be an [*sdk.Confirm].
func (s *Server) Check() error {
	reply, err := s.control.Check(s.t.Context(), &protocol.Empty{})
	if c := reply.GetConfirm(); c != nil {
		return &sdk.Confirm{Question: c.GetQuestion(), Setting: c.GetSetting(), Value: c.GetValue()}
	}
	return plain(nil, err)
}

// plain returns an error as an administrator would read it.
func plain(_ *protocol.Empty, err error) error {
	if err != nil {
		return errors.New(status.Convert(err).Message())
	}
	return nil
}

// Log returns what [sdk.Logf] and panics have written to the server's log.
func (s *Server) Log() string {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.log.text.String()
}

type log struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}
