// Mirror is an MCP server that does next to no work: a call's result is its
// arguments. It speaks stdio, or with -http answers in JSON, and at /sse in events.
package main

import (
	"bufio"
	"encoding/base64"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"strings"

	"github.com/tidwall/gjson"
)

const filler = `,{"name":"find_%d","description":"Findet Einträge der Sammlung \"%[1]d\".\nReturns the matching records, newest first — 一页一页.",` +
	`"inputSchema":{"type":"object","properties":{"query":{"type":"string","description":"Free text to match against titles and bodies."},` +
	`"state":{"type":"string","enum":["open","closed","all"],"description":"Only records in this state."},` +
	`"limit":{"type":"integer","minimum":1,"maximum":100,"description":"Most records to return."}},"required":["query"]}}`

const typedTool = `,{"name":"typed","inputSchema":{"type":"object"},"outputSchema":{"type":"object","required":["rows"],` +
	`"properties":{"rows":{"type":"array","items":{"type":"object","required":["id","name"]}}}}}`

var results = map[string]string{
	"initialize":               `{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"prompts":{},"resources":{}},"serverInfo":{"name":"mirror","version":"1"}}`,
	"prompts/list":             `{"prompts":[{"name":"say","arguments":[{"name":"text"}]}]}`,
	"resources/list":           `{"resources":[{"name":"photo","uri":"photo://one"}]}`,
	"resources/templates/list": `{"resourceTemplates":[]}`,
}

func main() {
	overHTTP := flag.Bool("http", false, "serve HTTP on a free loopback port, and print its URL")
	tools := flag.Int("tools", 0, "how many tools to list besides echo")
	photo := flag.Int("photo", 0, "the resource's size in KiB")
	typed := flag.Bool("typed", false, "also list the tool typed, which has an output schema")
	flag.Parse()
	debug.SetGCPercent(-1) // with so small a heap it would collect for each large message
	debug.SetMemoryLimit(64 << 20)
	var list strings.Builder
	for i := range *tools {
		fmt.Fprintf(&list, filler, i+1)
	}
	if *typed {
		list.WriteString(typedTool)
	}
	results["tools/list"] = `{"tools":[{"name":"echo","inputSchema":{"type":"object"}}` + list.String() + `]}`
	pixels := make([]byte, *photo<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pixels)
	results["resources/read"] = `{"contents":[{"uri":"photo://one","mimeType":"image/png","blob":"` + base64.StdEncoding.EncodeToString(pixels) + `"}]}`

	if *overHTTP {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("http://%s\n", listener.Addr())
		log.Fatal(http.Serve(listener, http.HandlerFunc(serve)))
	}
	for in := bufio.NewReaderSize(os.Stdin, 64<<10); ; {
		line, err := in.ReadString('\n')
		if err != nil {
			return
		}
		answer(os.Stdout, "%s\n", line)
	}
}

func serve(w http.ResponseWriter, r *http.Request) {
	var body strings.Builder
	body.Grow(int(max(r.ContentLength, 0)))
	_, err := io.Copy(&body, r.Body)
	switch {
	case err != nil || r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case !gjson.Get(body.String(), "id").Exists():
		w.WriteHeader(http.StatusAccepted)
	case r.URL.Path == "/sse":
		w.Header().Set("Content-Type", "text/event-stream")
		answer(w, "event: message\ndata: %s\n\n", body.String())
	default:
		w.Header().Set("Content-Type", "application/json")
		answer(w, "%s", body.String())
	}
}

// answer writes each message of the reply in a frame.
func answer(w io.Writer, frame, request string) {
	id, method := gjson.Get(request, "id").Raw, gjson.Get(request, "method").Str
	result := results[method]
	switch method {
	case "tools/call":
		result = gjson.Get(request, "params.arguments").Raw
		if strings.HasPrefix(result, `{"steps":`) {
			token := gjson.Get(request, "params._meta.progressToken").Raw
			for step := range gjson.Get(result, "steps").Int() {
				fmt.Fprintf(w, frame, fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":%d}}`, token, step+1))
			}
		}
	case "prompts/get":
		result = `{"messages":[{"role":"user","content":{"type":"text","text":` + gjson.Get(request, "params.arguments.text").Raw + `}}]}`
	}
	if result != "" {
		fmt.Fprintf(w, fmt.Sprintf(frame, `{"jsonrpc":"2.0","id":%s,"result":%s}`), id, result)
	} else if id != "" {
		fmt.Fprintf(w, frame, `{"jsonrpc":"2.0","id":`+id+`,"error":{"code":-32601,"message":"no such method"}}`)
	}
}
