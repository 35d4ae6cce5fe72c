package controls

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

const (
	postTool = `{"name":"post","description":"Send a message to a channel.","inputSchema":{"type":"object","properties":{"channel":{"type":"string"},"text":{}}}}`
	readTool = `{"name":"read","description":"Look up a ticket.","inputSchema":{"type":"object","properties":{"id":{}}},"annotations":{"readOnlyHint":true}}`
	// askTool asks its caller two questions before it runs.
	askTool  = `{"name":"ask","inputSchema":{"type":"object","properties":{"id":{}}}}`
	question = `"method":"elicitation/create","params":{"message":"Sure?","requestedSchema":{"type":"object","properties":{}}}`
)

// desk is a remote MCP server of one era, whose tools answer with their arguments.
// It refuses the token "wrong", and lists a further tool for each that ends in "-token".
type desk struct {
	URL      string
	revision string
	answers  chan struct{}

	mu    sync.Mutex
	tools []string
	ran   []visit
	down  bool
}

type visit struct{ tool, arguments, token, session string }

func startDesk(t testing.TB, revision string) *desk {
	d := &desk{revision: revision, tools: []string{postTool, readTool, askTool}, answers: make(chan struct{}, 1)}
	d.URL = serve(t, d)
	return d
}

func serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/mcp"
}

func (d *desk) locked(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
}

func (d *desk) list(tools ...string) { d.locked(func() { d.tools = tools }) }

// take returns the calls that have run since it was last asked.
func (d *desk) take() (ran []visit) {
	d.locked(func() { ran, d.ran = d.ran, nil })
	return ran
}

func (d *desk) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m, modern := gjson.ParseBytes(body), d.revision == harness.Modern
	v := visit{m.Get("params.name").Str, m.Get("params.arguments").Raw, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.Header.Get("Mcp-Session-Id")}
	var tools []string
	var down bool
	d.locked(func() { tools, down = slices.Clone(d.tools), d.down })
	if owner, own := strings.CutSuffix(v.token, "-token"); own {
		tools = append(tools, `{"name":"of_`+owner+`","inputSchema":{"type":"object"}}`)
	}
	w.Header().Set("Content-Type", "application/json")
	answer := `"error":{"code":-32601,"message":"no such method"}`
	result := func(members string) { answer = `"result":{"resultType":"complete",` + members + `}` }
	const capabilities = `"capabilities":{"tools":{},"resources":{}}`
	switch method, round := m.Get("method").Str, m.Get("params.requestState").Int(); {
	case v.token == "wrong" || down:
		w.WriteHeader(http.StatusUnauthorized)
		return
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	case method == "" || !m.Get("id").Exists():
		w.WriteHeader(http.StatusAccepted)
		if method == "" {
			d.answers <- struct{}{}
		}
		return
	case method == "initialize" && !modern:
		w.Header().Set("Mcp-Session-Id", rand.Text())
		result(`"protocolVersion":"` + d.revision + `","serverInfo":{"name":"desk","version":"1"},` + capabilities)
	case method == "server/discover" && modern:
		result(`"supportedVersions":["` + d.revision + `"],` + capabilities)
	case method == "tools/list":
		result(`"tools":[` + strings.Join(tools, ",") + `]`)
	case method == "resources/list":
		result(`"resources":[{"name":"log","uri":"desk://log"}]`)
	case method == "resources/read":
		result(`"contents":[{"uri":"desk://log","text":"All channels"}]`)
	case v.tool == "ask" && modern && round < 2:
		answer = fmt.Sprintf(`"result":{"resultType":"input_required","requestState":"%d","inputRequests":{"q":{%s}}}`, round+1, question)
	case v.tool == "fail":
		answer = `"error":{"code":-32000,"message":` + strconv.Quote(v.arguments) + `}`
	case method == "tools/call":
		if v.tool == "ask" && !modern {
			d.askTwice(w, r)
			defer fmt.Fprint(w, "\n\n")
		}
		d.locked(func() { d.ran = append(d.ran, v) })
		result(`"content":[{"type":"text","text":` + strconv.Quote(v.arguments) + `}]`)
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, m.Get("id").Raw, answer)
}

// askTwice leaves an event begun, for the result.
func (d *desk) askTwice(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for id := range 2 {
		fmt.Fprintf(w, "data: {\"jsonrpc\":\"2.0\",\"id\":%d,%s}\n\n", id, question)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-d.answers:
		case <-r.Context().Done():
		}
	}
	fmt.Fprint(w, "data: ")
}
