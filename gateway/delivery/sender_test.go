package delivery

import (
	"bufio"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	collector "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	"google.golang.org/protobuf/proto"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/gateway/ocsf"
	"github.com/patchbay-mcp/patchbay/workspace"
)

const credential = "credential-4711"

func someEvents(n int) (events []ocsf.Event) {
	at := time.Unix(1_800_000_000, 123_456_000)
	for i := range n {
		r := workspace.AuditRecord{ID: workspace.AuditJournal(i + 1).RecordAt(at), At: at}
		r.AuditSubject = workspace.AuditSubject{Method: "tools/call", Name: "größe\n\xff", Outcome: workspace.Denied}
		events = append(events, ocsf.Of(r))
	}
	return events
}

func TestSenders(t *testing.T) {
	t.Parallel()
	d := newDeliverer(t)
	send := func(t *testing.T, c workspace.Collector, events int) error {
		c.Trusted = true
		return d.send(t.Context(), c, someEvents(events))
	}
	overHTTP := func(t *testing.T, kind workspace.DestinationType, handler http.HandlerFunc) workspace.Collector {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return workspace.Collector{Type: kind, URL: crypto.Secret(server.URL + "?key=" + credential)}
	}
	overTCP := func(t *testing.T, serve func(net.Conn)) workspace.Collector {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		go func() {
			if conn, err := listener.Accept(); err == nil {
				defer conn.Close()
				serve(conn)
			}
		}()
		return workspace.Collector{Type: workspace.ToSyslog, URL: crypto.Secret("tcp://" + listener.Addr().String())}
	}

	t.Run("OTLP carries each event as a log record", func(t *testing.T) {
		var request collector.ExportLogsServiceRequest
		err := send(t, overHTTP(t, workspace.ToOTLP, func(_ http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "/v1/logs", r.URL.Path)
			unpacked, _ := gzip.NewReader(r.Body)
			body, _ := io.ReadAll(unpacked)
			assert.NoError(t, proto.Unmarshal(body, &request))
		}), 2)
		require.NoError(t, err)
		record := request.GetResourceLogs()[0].GetScopeLogs()[0].GetLogRecords()[1]
		assert.EqualValues(t, 1_800_000_000_123_456_000, record.GetTimeUnixNano())
		assert.Equal(t, "WARN", record.GetSeverityText())
		assert.Equal(t, someEvents(2)[1].Metadata.UID, gjson.Get(record.GetBody().GetStringValue(), "metadata.uid").Str)
	})

	t.Run("syslog counts octets", func(t *testing.T) {
		messages := make(chan string, 2)
		err := send(t, overTCP(t, func(conn net.Conn) {
			defer close(messages)
			for stream := bufio.NewReader(conn); ; {
				var size int
				if _, err := fmt.Fscanf(stream, "%d", &size); err != nil {
					return
				}
				message := make([]byte, 1+size)
				_, _ = io.ReadFull(stream, message)
				messages <- string(message)
			}
		}), 2)
		require.NoError(t, err)
		require.Len(t, messages, 2)
		for message := range messages {
			event, fits := strings.CutPrefix(message, " <108>1 2027-01-15T08:00:00.123456Z gateway.example.com patchbay - audit - ")
			assert.True(t, fits && gjson.Valid(event), message)
		}
	})

	t.Run("syslog shortens a reason that would break its message", func(t *testing.T) {
		event := someEvents(1)[0]
		event.StatusDetail = strings.Repeat("→", maxMessage)
		assert.Less(t, len(appendFrame(nil, "", event)), maxMessage)
	})

	t.Run("a webhook is signed", func(t *testing.T) {
		key := []byte("the key behind the secret")
		c := overHTTP(t, workspace.ToWebhook, func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			mac := hmac.New(sha256.New, key)
			fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), body)
			assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), r.Header.Get("Webhook-Signature"))
		})
		c.Secret = crypto.Secret("whsec_" + base64.StdEncoding.EncodeToString(key))
		require.NoError(t, send(t, c, 2))
	})

	answers := func(status int, contentType, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/sign-in" {
				return
			}
			w.Header().Set("Location", "/sign-in")
			w.Header().Set("Content-Type", contentType)
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	partly, err := proto.Marshal(&collector.ExportLogsServiceResponse{PartialSuccess: &collector.ExportLogsPartialSuccess{RejectedLogRecords: 1, ErrorMessage: credential}})
	require.NoError(t, err)
	garbled := overTCP(t, func(conn net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		_, _ = io.WriteString(conn, credential+"\r\n")
		_, _ = io.Copy(io.Discard, conn)
	})
	garbled = workspace.Collector{Type: workspace.ToWebhook, URL: "http" + garbled.URL[len("tcp"):]}
	for problem, c := range map[string]workspace.Collector{
		"HTTP 302":                overHTTP(t, workspace.ToWebhook, answers(http.StatusFound, "text/plain", "")),
		"HTTP 400":                overHTTP(t, workspace.ToOTLP, answers(http.StatusBadRequest, "text/plain", credential)),
		"HTTP 413":                overHTTP(t, workspace.ToWebhook, answers(http.StatusRequestEntityTooLarge, "text/plain", "")),
		"rejected 1 of 2":         overHTTP(t, workspace.ToOTLP, answers(http.StatusOK, protobufType, string(partly))),
		"rejected 2 of 2":         overHTTP(t, workspace.ToOTLP, answers(http.StatusOK, "application/json", `{"partialSuccess":{"rejectedLogRecords":"2"}}`)),
		"not an OTLP collector's": overHTTP(t, workspace.ToOTLP, answers(http.StatusOK, "text/html", "<html>Sign in</html>")),
		"did not answer":          garbled,
		"the collector hung up":   overTCP(t, func(net.Conn) {}),
		"did not read to the end": overTCP(t, func(conn net.Conn) {
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.(*net.TCPConn).SetLinger(0)
		}),
	} {
		t.Run("no receipt: "+problem, func(t *testing.T) {
			err := send(t, c, 2)
			require.ErrorContains(t, err, problem)
			assert.NotContains(t, err.Error(), credential)
		})
	}
}
