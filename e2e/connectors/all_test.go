package connectors

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/e2e/harness/builtin"
	"github.com/patchbay-mcp/patchbay/plugins/twilio/twiliotest"
)

// sample is a call of a connector, with part of its result.
type sample struct {
	tool, arguments, want string
}

func (s sample) call(t testing.TB, client *harness.Client, kind string) {
	assert.Contains(t, succeed(t, client, kind+"__"+s.tool, s.arguments), s.want, kind)
}

// addEveryConnector adds a server of each type, named after it.
func addEveryConnector(t testing.TB, p *harness.Installation) map[string]sample {
	site, siteHost := serveSite(t)
	samples := map[string]sample{
		"files":            {"write_file", `{"name":"a.txt","content":"a"}`, "Wrote a.txt"},
		"filesystem":       {"list_directory", `{"path":"."}`, "depot.yaml"},
		"github":           {"get_me", `{}`, "login"},
		"google-workspace": {"sheets_read", `{"spreadsheet":"ledger"}`, "Acme"},
		"jira":             {"get_me", `{}`, "time_zone"},
		"mail":             {"list_folders", `{}`, "INBOX"},
		"notion":           {"search", `{}`, "title"},
		"openapi":          {"list_parcels", `{}`, "recipient"},
		"pdf":              {"markdown_to_pdf", `{"markdown":"# Q3","name":"q3.pdf","overwrite":true}`, "q3.pdf"},
		"slack":            {"list_channels", `{}`, "general"},
		"sql":              {"query", `{"sql":"SELECT name FROM customers"}`, "Acme"},
		"ssh":              {"run_command", `{"command":"greet"}`, "Hello"},
		"stocks":           {"get_company", `{"symbol":"ACME"}`, "market_cap"},
		"telegram":         {"get_me", `{}`, `"type":"bot"`},
		"twilio":           {"list_phone_numbers", `{}`, twiliotest.Number},
		"web":              {"fetch", urlArgument(site), "Grüße"},
		"wialon":           {"list_units", `{}`, "Truck 12"},
		"youtrack":         {"list_projects", `{}`, "name"},
	}
	for _, kind := range builtin.AddAll(t, p, "default") {
		require.Contains(t, samples, kind)
	}
	p.Run("server", "edit", "web", "--network", siteHost)
	return samples
}

// process returns the ID of the last one that a server started, which must still run.
func process(t testing.TB, p *harness.Installation, server string) string {
	log := p.Run("server", "logs", server)
	started := regexp.MustCompile(`started process (\d+)`).FindAllStringSubmatch(log, -1)
	require.NotEmpty(t, started, server)
	pid := started[len(started)-1][1]
	assert.NotContains(t, log, "process "+pid+" ended", server)
	return pid
}

func TestEveryConnectorRunsAtOnce(t *testing.T) {
	t.Parallel()
	p := harness.Install(t)
	gateway := p.Serve()
	samples := addEveryConnector(t, p)

	key := p.Run("key", "create", "-w", "default")
	round := func() (pids []string) {
		var calls sync.WaitGroup
		for kind, s := range samples {
			client := harness.Connect(t, gateway.URL+"/mcp", key, harness.Modern)
			calls.Go(func() { s.call(t, client, kind) })
		}
		calls.Wait()
		for kind := range samples {
			pids = append(pids, process(t, p, kind))
		}
		return slices.Compact(slices.Sorted(slices.Values(pids)))
	}
	first := round()
	assert.Len(t, first, len(samples), "each has a process of its own")
	assert.Equal(t, first, round(), "none made way for another")
}

// BenchmarkCold times each connector's first call in a new workspace, and reads
// the private memory that its process then idles in. It needs Linux.
func BenchmarkCold(b *testing.B) {
	p := harness.Install(b)
	gateway := p.Serve()
	samples, workspaces := addEveryConnector(b, p), 0
	for _, kind := range slices.Sorted(maps.Keys(samples)) {
		b.Run(kind, func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				workspaces++
				ws := fmt.Sprint("cold", workspaces)
				p.Run("workspace", "create", ws)
				for _, server := range slices.Compact([]string{"files", kind}) {
					p.Run("workspace", "enable", ws, server)
				}
				client := connect(b, p, gateway, ws)
				began := time.Now()
				samples[kind].call(b, client, kind)
				took = append(took, time.Since(began))
			}
			slices.Sort(took)
			b.ReportMetric(0, "ns/op") // it would count the commands
			b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
			time.Sleep(time.Second)
			b.ReportMetric(privateMiB(b, process(b, p, kind)), "private-MiB")
		})
	}
}

func privateMiB(t testing.TB, pid string) (total float64) {
	rollup, err := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	require.NoError(t, err)
	for _, found := range regexp.MustCompile(`Private_(?:Clean|Dirty): +(\d+) kB`).FindAllSubmatch(rollup, -1) {
		kib, _ := strconv.ParseFloat(string(found[1]), 64)
		total += kib / 1024
	}
	return total
}
