package mailtest

import (
	"bytes"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

// Relay stands between the connector and a server, and breaks connections as a network does.
type Relay struct {
	// Port takes the place of the server's in the settings.
	Port string

	mu      sync.Mutex
	clients []net.Conn
	sent    []byte
	fault   *fault
}

// fault strikes the first connection on which the client sends its trigger.
type fault struct {
	trigger string
	// passed is how many bytes of the answer still get through.
	passed int
	hangs  bool
}

// NewRelay passes connections on to a port on loopback.
func NewRelay(t testing.TB, port int) *Relay {
	listener, own := listen(t)
	r := &Relay{Port: strconv.Itoa(own)}
	t.Cleanup(r.DropAll)
	go serve(listener, func(client net.Conn) { r.pass(client, port) })
	return r
}

// CutAfter lets the next request that holds trigger reach the server, and
// breaks the connection once that many bytes of the answer have come back.
func (r *Relay) CutAfter(trigger string, passed int) { r.set(&fault{trigger: trigger, passed: passed}) }

// HangAfter lets the next request that holds trigger reach the server, and never passes the answer on.
func (r *Relay) HangAfter(trigger string) { r.set(&fault{trigger: trigger, hangs: true}) }

func (r *Relay) set(f *fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = f
}

// DropAll closes every connection.
func (r *Relay) DropAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, client := range r.clients {
		client.Close()
	}
}

// Sent returns all that clients have sent.
func (r *Relay) Sent() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return string(r.sent)
}

func (r *Relay) pass(client net.Conn, port int) {
	server, err := net.Dial("tcp", loopback(port))
	if err != nil {
		return
	}
	r.mu.Lock()
	r.clients = append(r.clients, client)
	r.mu.Unlock()
	var struck atomic.Pointer[fault]
	go func() {
		defer server.Close()
		pump(client, server, func(chunk []byte) ([]byte, bool) {
			if f := r.record(chunk); f != nil {
				struck.Store(f)
			}
			return chunk, true
		})
	}()
	pump(server, client, func(chunk []byte) ([]byte, bool) {
		f := struck.Load()
		if f == nil {
			return chunk, true
		}
		chunk = chunk[:min(len(chunk), f.passed)]
		f.passed -= len(chunk)
		return chunk, f.passed > 0 || f.hangs
	})
}

// record returns the fault that a chunk sets off, if any.
func (r *Relay) record(chunk []byte) *fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := len(r.sent)
	r.sent = append(r.sent, chunk...)
	f := r.fault
	if f == nil || !bytes.Contains(r.sent[max(0, before-len(f.trigger)+1):], []byte(f.trigger)) {
		return nil
	}
	r.fault = nil
	return f
}

func pump(from, to net.Conn, filter func([]byte) (passed []byte, goOn bool)) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		passed, goOn := filter(buffer[:n])
		if _, err := to.Write(passed); err != nil || !goOn {
			return
		}
	}
}
