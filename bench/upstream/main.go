// Upstream is the least that an MCP server can be, so that what the benchmark
// measures is the gateway. It speaks stdio, or Streamable HTTP with -http.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const filler = `{"name":"records_%04d","description":"Search the records of collection %[1]d and return the matching entries, newest first. Use this when the user asks about tickets, documents or people. Results are paged: pass the cursor of the previous answer to continue.","inputSchema":{"type":"object","properties":{"query":{"type":"string","description":"Free text to match against titles and bodies."},"owner":{"type":"string","description":"Login of the user or team that owns the record."},"state":{"type":"string","enum":["open","closed","merged","all"],"description":"Only return records in this state."},"labels":{"type":"array","items":{"type":"string"},"description":"Labels that every record must carry."},"since":{"type":"string","format":"date-time","description":"Only records changed after this time."},"limit":{"type":"integer","minimum":1,"maximum":100,"description":"Most records to return."},"cursor":{"type":"string","description":"Where the previous page ended."}},"required":["query"]},"annotations":{"readOnlyHint":true}}`

var (
	listing []byte
	// blobs maps a size to its result.
	blobs sync.Map
)

func main() {
	overHTTP := flag.Bool("http", false, "serve HTTP on a free loopback port, and print its URL")
	count := flag.Int("tools", 2, "how many tools to list, each of about 1 KB")
	flag.Parse()
	tools := []string{`{"name":"echo","inputSchema":{"type":"object"}}`, `{"name":"blob","inputSchema":{"type":"object"}}`}
	for len(tools) < *count {
		tools = append(tools, fmt.Sprintf(filler, len(tools)))
	}
	listing = []byte(`{"tools":[` + strings.Join(tools, ",") + `]}`)
	if !*overHTTP {
		serveStdio()
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s/mcp\n", listener.Addr())
	log.Fatal(http.Serve(listener, http.HandlerFunc(serveHTTP)))
}

func serveStdio() {
	in := bufio.NewReaderSize(os.Stdin, 64<<10)
	for {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return
		}
		go func() {
			if reply := answer(line); reply != nil {
				_, _ = os.Stdout.Write(reply)
			}
		}()
	}
}

func serveHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if r.Method != http.MethodPost || err != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	reply := answer(body)
	if reply == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	if r.Header.Get("Mcp-Session-Id") == "" {
		w.Header().Set("Mcp-Session-Id", "bench")
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	_, _ = w.Write(reply)
}

// answer returns nil for a message that needs no reply.
func answer(message []byte) []byte {
	var req struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Name      string
			Arguments json.RawMessage
		}
	}
	var args struct {
		Text  json.RawMessage
		Bytes int
	}
	if json.Unmarshal(message, &req) != nil || req.ID == nil {
		return nil
	}
	// Only calls have arguments.
	_ = json.Unmarshal(req.Params.Arguments, &args)
	key := `,"result":`
	value := listing
	switch {
	case req.Params.Name == "echo", strings.HasPrefix(req.Params.Name, "records_") && args.Text != nil:
		value = text(args.Text)
	case req.Params.Name == "blob":
		value = blob(args.Bytes)
	case req.Method == "initialize":
		value = []byte(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"bench","version":"1"}}`)
	case req.Method != "tools/list":
		key = `,"error":`
		value = []byte(`{"code":-32601,"message":"unknown method"}`)
	}
	return slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), req.ID, []byte(key), value, []byte("}\n"))
}

func text(quoted []byte) []byte {
	return slices.Concat([]byte(`{"content":[{"type":"text","text":`), quoted, []byte(`}]}`))
}

func blob(size int) []byte {
	result, made := blobs.Load(size)
	if !made {
		const line = "The quick brown fox jumps over the lazy dog, and then does it again.\n"
		quoted, _ := json.Marshal(strings.Repeat(line, size/len(line)+1)[:size] + "END")
		result, _ = blobs.LoadOrStore(size, text(quoted))
	}
	return result.([]byte)
}
