package harness

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
)

// One revision of each era.
const (
	Modern = "2026-07-28"
	Legacy = "2025-11-25"
)

// Eras runs a test in both eras.
func Eras(t *testing.T, test func(t *testing.T, revision string)) {
	for _, revision := range []string{Legacy, Modern} {
		t.Run(revision, func(t *testing.T) { test(t, revision) })
	}
}

// Message is a JSON-RPC message with its parts undecoded.
type Message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  *struct {
		Code    int            `json:"code"`
		Message string         `json:"message"`
		Data    jsontext.Value `json:"data"`
	} `json:"error"`
}

// Text joins the text blocks of a tool's result.
func (m Message) Text() (text string) {
	var result struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
	}
	_ = json.Unmarshal(m.Result, &result) // what is no tool result has no text
	for _, block := range result.Content {
		text += block.Text
	}
	return text
}

// IsError reports whether a tool's result says that it failed.
func (m Message) IsError() bool {
	var result struct {
		IsError bool `json:"isError"`
	}
	return json.Unmarshal(m.Result, &result) == nil && result.IsError
}

// Client is an MCP client that shows the bytes. It shares no code with the gateway.
type Client struct {
	t            testing.TB
	URL          string
	Revision     string
	Header       http.Header
	capabilities string
	lastID       atomic.Int64
}

// Connect returns a client, which in a legacy revision has a session.
func Connect(t testing.TB, url, key, revision string) *Client {
	t.Helper()
	return ConnectWith(t, url, key, revision, "{}")
}

// ConnectWith is Connect for a client that declares capabilities.
func ConnectWith(t testing.TB, url, key, revision, capabilities string) *Client {
	t.Helper()
	c := &Client{t: t, URL: url, Revision: revision, capabilities: capabilities, Header: http.Header{
		"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}}
	if revision != Modern {
		hello := c.Send(t.Context(), "initialize", fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"clientInfo":{"name":"test","version":"1"}}`, revision, capabilities))
		require.Nil(t, hello.Last().Error)
		c.Header.Set("Mcp-Session-Id", hello.Header.Get("Mcp-Session-Id"))
		c.Post(t.Context(), `{"jsonrpc":"2.0","method":"notifications/initialized"}`, nil).Last()
	}
	c.Header.Set("Mcp-Protocol-Version", revision)
	return c
}

// Call calls a tool and returns the response.
func (c *Client) Call(tool, arguments string) Message {
	c.t.Helper()
	return c.Request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

// List returns the items of a list, such as List("tools/list", "tools").
func (c *Client) List(method, member string) (items []jsontext.Value) {
	c.t.Helper()
	response := c.Request(method, "{}")
	require.Nil(c.t, response.Error)
	var result map[string]jsontext.Value
	require.NoError(c.t, json.Unmarshal(response.Result, &result))
	require.NoError(c.t, json.Unmarshal(result[member], &items))
	return items
}

// ToolNames lists the tools by name.
func (c *Client) ToolNames() (names []string) {
	c.t.Helper()
	for _, raw := range c.List("tools/list", "tools") {
		var tool struct {
			Name string `json:"name"`
		}
		require.NoError(c.t, json.Unmarshal(raw, &tool))
		names = append(names, tool.Name)
	}
	return names
}

// Request sends a request and returns its response.
func (c *Client) Request(method, params string) Message {
	c.t.Helper()
	return c.Send(c.t.Context(), method, params).Last()
}

// Send sends a request with the next id, from 1 up, and with the _meta and
// headers that the client's revision needs.
func (c *Client) Send(ctx context.Context, method, params string) *Reply {
	c.t.Helper()
	_, body, header := c.envelope(method, params)
	return c.Post(ctx, body, header)
}

func (c *Client) envelope(method, params string) (id, body string, header http.Header) {
	c.t.Helper()
	id, header = fmt.Sprint(c.lastID.Add(1)), http.Header{}
	if c.Revision == Modern {
		members, meta := map[string]jsontext.Value{}, map[string]jsontext.Value{}
		require.NoError(c.t, json.Unmarshal([]byte(params), &members))
		if members["_meta"] != nil {
			require.NoError(c.t, json.Unmarshal(members["_meta"], &meta))
		}
		meta["io.modelcontextprotocol/protocolVersion"] = jsontext.Value(`"` + Modern + `"`)
		meta["io.modelcontextprotocol/clientCapabilities"] = jsontext.Value(c.capabilities)
		members["_meta"], _ = json.Marshal(meta)
		encoded, _ := json.Marshal(members, jsontext.PreserveRawStrings(true))
		params = string(encoded)
		header.Set("Mcp-Method", method)
		if name := string(members["name"]) + string(members["uri"]); name != "" {
			header.Set("Mcp-Name", strings.Trim(name, `"`))
		}
	}
	return id, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params), header
}

// Post sends a body as it is.
func (c *Client) Post(ctx context.Context, body string, header http.Header) *Reply {
	return c.Do(ctx, http.MethodPost, body, header)
}

// Listen opens the stream on which the client's revision gets list changes.
func (c *Client) Listen(ctx context.Context) *Reply {
	c.t.Helper()
	if c.Revision != Modern {
		return c.Do(ctx, http.MethodGet, "", nil)
	}
	stream := c.Send(ctx, "subscriptions/listen", `{"notifications":{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}}`)
	acknowledgement, _ := stream.Next()
	require.Equal(c.t, "notifications/subscriptions/acknowledged", acknowledgement.Method)
	return stream
}

// Do makes any HTTP request. If ctx ends first, the reply is empty.
func (c *Client) Do(ctx context.Context, method, body string, header http.Header) *Reply {
	c.t.Helper()
	resp, err := http.DefaultClient.Do(c.request(ctx, method, body, header))
	if ctx.Err() != nil {
		return &Reply{t: c.t, body: bufio.NewReader(http.NoBody)}
	}
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = resp.Body.Close() })
	return &Reply{c.t, resp.StatusCode, resp.Header, bufio.NewReader(resp.Body)}
}

func (c *Client) request(ctx context.Context, method, body string, header http.Header) *http.Request {
	c.t.Helper()
	req, err := http.NewRequestWithContext(ctx, method, c.URL, strings.NewReader(body))
	require.NoError(c.t, err)
	req.Header = c.Header.Clone()
	maps.Copy(req.Header, header)
	req.Host = req.Header.Get("Host")
	return req
}

// Reply is an HTTP reply: one JSON message, or a stream of them.
type Reply struct {
	t      testing.TB
	Status int
	Header http.Header
	body   *bufio.Reader
}

// Next waits for the next message. ok is false at the end.
func (r *Reply) Next() (m Message, ok bool) {
	r.t.Helper()
	var data []byte
	if r.Header.Get("Content-Type") != "text/event-stream" {
		data, _ = io.ReadAll(r.body)
	}
	for len(data) == 0 {
		line, err := r.body.ReadBytes('\n')
		if err != nil {
			return m, false
		}
		if rest, isData := bytes.CutPrefix(line, []byte("data:")); isData {
			data = rest
		}
	}
	require.NoError(r.t, json.Unmarshal(data, &m), "%.200s", data)
	return m, true
}

// Last returns the last message, which is the response to a request.
func (r *Reply) Last() (last Message) {
	r.t.Helper()
	for m, ok := r.Next(); ok; m, ok = r.Next() {
		last = m
	}
	return last
}
