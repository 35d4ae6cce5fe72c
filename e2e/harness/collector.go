package harness

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
)

// Collector is a webhook that takes audit events.
type Collector struct {
	URL string
	// Status is its answer, and it keeps events only with 200. With Hang it gives none until the sender gives up.
	Status atomic.Int64
	// Tries counts the requests that have arrived.
	Tries atomic.Int64

	mu     sync.Mutex
	events []gjson.Result
	header http.Header
}

// Hang is the Status of a collector that never answers.
const Hang = 0

// StartCollector returns one that ends with the test. Start it before a gateway that it may keep waiting.
func StartCollector(t testing.TB) *Collector {
	c := &Collector{}
	c.Status.Store(http.StatusOK)
	server := httptest.NewServer(c)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	c.URL = server.URL
	return c
}

func (c *Collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A short one has no whole array.
	status := int(c.Status.Load())
	c.Tries.Add(1)
	switch status {
	case Hang:
		<-r.Context().Done()
	case http.StatusOK:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.events = append(c.events, gjson.ParseBytes(body).Array()...)
		c.header = r.Header
	default:
		// Some services repeat the credential that they refuse.
		http.Error(w, r.Header.Get("Authorization"), status)
	}
}

// Header returns a header of the last request that it took.
func (c *Collector) Header(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.header.Get(name)
}

// Got returns an attribute of each event that it took, in order, if the event is a record.
func (c *Collector) Got(attribute string) (values []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.events {
		if strings.HasPrefix(e.Get("metadata.uid").Str, "rec_") {
			values = append(values, e.Get(attribute).String())
		}
	}
	return values
}

// Checkpoint returns the last one that it took, or "".
func (c *Collector) Checkpoint() (note string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.events {
		note = cmp.Or(e.Get("unmapped.checkpoint").Str, note)
	}
	return note
}

// Await waits for an event whose attribute has a value.
func (c *Collector) Await(t testing.TB, attribute, value string) {
	t.Helper()
	Until(t, "the collector has "+value, func() bool { return slices.Contains(c.Got(attribute), value) })
}
