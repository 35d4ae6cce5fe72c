package console_test

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/admin/controls"
	"github.com/patchbay-mcp/patchbay/admin/servers"
	"github.com/patchbay-mcp/patchbay/console"
	"github.com/patchbay-mcp/patchbay/console/consoletest"
	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/option"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	workspaces, records = 1000, 1_000_000
	// One server has half of the tools, and the default workspace has all.
	smallServers, smallTools, bigTools = 50, 100, 5000
	heldCalls, callers                 = 1000, 10
	history                            = 28 * 24 * time.Hour
)

// fillStore gives every record a row of its own, which is the worst case.
func fillStore(b *testing.B, p *harness.Installation) {
	p.Run("workspace", "list")
	path, ctx, began := filepath.Join(p.Data, "patchbay.db"), context.Background(), time.Now().Add(-history)
	db, err := sql.Open("sqlite", path)
	require.NoError(b, err)
	_, err = db.Exec(`UPDATE organizations SET created_at = $1`, began.UnixMicro())
	require.NoError(b, err)
	require.NoError(b, db.Close())
	store, err := workspace.Open(ctx, path, crypto.MasterSource{File: filepath.Join(p.Data, "master.key")}, workspace.EverySettingIsSecret)
	require.NoError(b, err)
	defer store.Close()
	org, err := store.Orgs.Find(ctx, workspace.Default)
	require.NoError(b, err)
	for i := 1; i < workspaces; i++ {
		w, err := store.Workspaces.Create(ctx, org, fmt.Sprint("team-", i))
		require.NoError(b, err)
		_, _, err = store.Keys.Create(ctx, w, workspace.Key{Name: "agent"})
		require.NoError(b, err)
	}
	random, batch := rand.New(rand.NewPCG(1, 2)), &workspace.AuditBatch{}
	for i := range records {
		team, server := 1+random.IntN(workspaces-1), fmt.Sprint("server-", random.IntN(2*smallServers))
		r := workspace.AuditRecord{At: began.Add(history / records * time.Duration(i+1)), Micros: random.Int64N(400_000), AuditSubject: workspace.AuditSubject{
			Org: org.Name, Workspace: fmt.Sprint("team-", team), Actor: fmt.Sprint("key_", team), Person: fmt.Sprintf("p%d@example.com", team%200),
			Via: "mcp", Method: "tools/call", Server: server, Name: fmt.Sprint(server, "__tool_", random.IntN(smallTools)), Outcome: workspace.OK,
		}}
		if i == 0 {
			r.Name = "only_once"
		} else if random.IntN(50) == 0 {
			r.Outcome = workspace.Failed
		}
		batch.Add(&r)
		if batch.Len() == 50_000 {
			require.NoError(b, store.Audit.Add(ctx, fmt.Sprint(i), batch))
			batch = &workspace.AuditBatch{}
		}
	}
}

func addServers(b *testing.B, p *harness.Installation, c *admin.Client) {
	add := func(name string, tools int, places []string) {
		list, file := make([]string, tools), filepath.Join(p.Dir, name+".json")
		for i := range list {
			list[i] = fmt.Sprintf(`{"name":"tool_%d","description":%q,"inputSchema":{"type":"object","properties":{"query":{"type":"string","description":%[2]q}}}}`, i, strings.Repeat("Finds things. ", 20))
		}
		require.NoError(b, os.WriteFile(file, []byte("["+strings.Join(list, ",")+"]"), 0o644))
		spec := servers.Spec{Command: []string{harness.Build(b, harness.Module+"/e2e/fake"), "-tools", file}, AllowRead: []string{p.Dir}, Options: option.Values{"idle_timeout": []byte(`"1s"`)}}
		_, err := servers.AddServer.Run(b.Context(), c, servers.AddServerInput{InOrg: admin.InOrg{Org: workspace.Default}, Body: servers.NewServer{Name: name, Spec: spec, Workspaces: places}})
		require.NoError(b, err)
	}
	add("big", bigTools, []string{workspace.Default})
	for s := range smallServers {
		places := []string{workspace.Default}
		for team := 1 + s%10; team < workspaces; team += 10 {
			places = append(places, fmt.Sprint("team-", team))
		}
		add(fmt.Sprint("server-", s), smallTools, places)
	}
}

// holdCalls leaves calls waiting for the operator's approval, and returns the id of one.
func holdCalls(b *testing.B, p *harness.Installation, url string) string {
	p.Run("rule", "set", "server-0", "ask", "--approver", "ada@example.com")
	for range callers {
		client := harness.Connect(b, url+"/mcp", p.Run("key", "create"), harness.Modern)
		for i := range heldCalls / callers {
			require.Contains(b, client.Call("server-0__tool_0", fmt.Sprintf(`{"query":"%1000d"}`, i)).Text(), "waiting for approval")
		}
	}
	return harness.JSON[[]controls.Request](p, "approval", "list")[0].ID
}

// BenchmarkPages times each page as the operator, over HTTP. On a busy machine, best-ms is the figure to trust.
func BenchmarkPages(b *testing.B) {
	p := harness.Install(b)
	fillStore(b, p)
	gateway := p.Serve("--approval-wait", "1ms")
	addServers(b, p, &admin.Client{URL: gateway.URL, Token: p.Token()})
	p.Run("flow", "deploy", must(filepath.Abs("../../examples/flows/word-count.tsl")))
	p.Try("flow", "run", must(filepath.Abs("../../examples/flows/word-count.tsl"))) // it lacks its files, and is recorded all the same
	run := harness.JSON[[]workspace.Run](p, "flow", "runs")[0].ID

	p.Run("file", "upload", must(filepath.Abs("bench_test.go")))
	p.Run("server", "add", "own", "--type", "slack", "--personal", "-w", "default")

	browser, stranger := harness.NewVisitor(b), harness.NewVisitor(b)
	link := regexp.MustCompile(`http\S+`)
	browser.Submit(link.FindString(p.Run("person", "setup")), "email", "ada@example.com", "password", "correct horse battery")
	invitation := path.Base(link.FindString(p.Run("person", "invite", "grace@example.com")))
	request := holdCalls(b, p, gateway.URL)

	const org, ws = "/orgs/default", "/orgs/default/workspaces/default"
	paths := []string{ws + "/playground?tool=big__tool_4999", org + "/activity?period=30d", org + "/activity?before=" + time.Now().Add(-history/2).UTC().Format(time.RFC3339)}
	for _, query := range []string{
		"q=tool", "q=only_once", "q=nowhere", "q=tool_42", "q=server-7__tool_42", "q=p7@", "q=tool_42&workspace=team-7", "q=tool_42&outcome=failed", "q=tool_42&outcome=timeout", "q=tool_4&outcome=failed", "q=tool_42&actor=p7@example.com",
		"kind=changes", "outcome=timeout", "outcome=failed&workspace=team-7", "actor=p7@example.com", "actor=key_7", "server=server-7",
	} {
		paths = append(paths, org+"/activity?"+query)
	}
	pages := consoletest.Pages(b, gateway.URL, consoletest.Names{
		"org": "default", "workspace": "default", "server": "big", "personal": "own", "type": "slack",
		"flow": "word-count", "run": run, "step": "call", "file": "bench_test.go", "id": request, "token": invitation,
		"record": "", "installation-record": "",
	})
	for _, path := range paths {
		pages = append(pages, consoletest.Page{Route: console.Route{Pattern: path}, Path: path, Status: http.StatusOK})
	}
	short := strings.NewReplacer(ws, "WS", org, "ORG", "/orgs/{org}/workspaces/{workspace}", "WS", "/orgs/{org}", "ORG")
	for _, page := range pages {
		visitor := browser
		if page.Public {
			visitor = stranger
		}
		b.Run(short.Replace(page.Pattern), func(b *testing.B) {
			get := func() time.Duration {
				began := time.Now()
				response, err := visitor.Get(gateway.URL + page.Path)
				require.NoError(b, err)
				defer response.Body.Close()
				must(io.Copy(io.Discard, response.Body))
				require.Equal(b, page.Status, response.StatusCode)
				require.Equal(b, page.Path == "/sign-in", response.Request.URL.Path == "/sign-in")
				return time.Since(began)
			}
			first := get()
			best := first
			for b.Loop() {
				best = min(best, get())
			}
			b.ReportMetric(best.Seconds()*1e3, "best-ms")
			b.ReportMetric(first.Seconds()*1e3, "first-ms")
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
