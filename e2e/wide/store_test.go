package wide

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

// Each workspace has a key, two grants, and a call for each of some tools.
const usualTeams, usualServers, callsPerTeam = 100, 10, 5

func furnishStore(s *site) {
	s.start()
	teams, remote := usualTeams*s.scale, s.remote("-tools", "20")
	var file strings.Builder
	fmt.Fprintf(&file, "servers:\n%sworkspaces:\n  default: {grants: {crm1: {}}}\n", repeat(usualServers*s.scale, "  crm{i}: {url: "+remote+"/json}\n", ""))
	for team := range teams {
		fmt.Fprintf(&file, "  team%d: {grants: {crm1: {}, crm%d: {tools: [find_*]}}}\n", team+1, 2+team%(usualServers*s.scale-1))
	}
	s.Run("apply", "-f", s.file("teams.yaml", file.String()))
	var callers sync.WaitGroup // side by side, since on Postgres each call waits for a commit
	for first := range 20 {
		callers.Go(func() { s.useTeams(first+1, teams, 20) })
	}
	callers.Wait()
}

func (s *site) useTeams(first, last, step int) {
	for team := first; team <= last; team += step {
		url := fmt.Sprintf("%s/api/v1%s/workspaces/team%d/keys", s.url(), inOrg, team)
		key := gjson.GetBytes(s.request(http.DefaultClient, "POST", url, bearer(s.Token()), `{"name":"Zoë's agent"}`)(), "key").Str
		for tool := range callsPerTeam {
			s.expect(`"content":[]`, s.overHTTP(harness.Modern, key).call(fmt.Sprint("crm1__find_", tool+1), `{"content":[]}`))()
		}
	}
}

func furnishPostgres(s *site) {
	s.owner.Setenv("PATCHBAY_TEST_POSTGRES", "1")
	furnishStore(s)
}

// among is a row whose size is that of the store. In want, {last} is the last team's number.
func among(name, want string, work func(s *site, want string) func()) row {
	return row{name, usualTeams, "workspaces", func(s *site, n int) func() {
		return work(s, strings.ReplaceAll(want, "{last}", fmt.Sprint(n)))
	}}
}

func get(path, want string) row {
	return among("REST: "+path, want, func(s *site, want string) func() { return s.rest("GET", inOrg+"/"+path, "", want) })
}

func page(name, path, want string) row {
	return among("Console: "+name, want, func(s *site, want string) func() {
		if s.browser == nil {
			s.browser = &s.Join(nil, "ada@example.com", "--owner").Client
		}
		return s.expect(want, s.request(s.browser, "GET", s.url()+inOrg+path, http.Header{}, ""))
	})
}

func command(line, want string) row {
	return among("`"+line+"`", want, func(s *site, want string) func() { return s.command(line, want) })
}

// alone runs a row's command with no gateway.
func alone(r row) row {
	return row{"No gateway: " + r.name, r.size, r.unit, func(s *site, n int) func() { return r.prepare(s.stop(), n) }}
}

var storeRows = []row{
	// This row comes first, since the others lengthen the log.
	among("Deliver the audit log to a webhook", "", deliverTheLog),
	among("MCP call", "", func(s *site, _ string) func() { return s.echo(s.mcp(), "crm1", text(1)) }),
	get("workspaces", `"team{last}"`),
	get("servers", `"crm10"`),
	get("keys", `"team{last}"`),
	among("REST: a workspace's audit records", "crm1__find_5", func(s *site, want string) func() {
		return s.rest("GET", inOrg+"/audit?workspace=team7", "", want)
	}),
	among("REST: an audit record by its id", "crm1__find_5", func(s *site, want string) func() {
		id := gjson.Get(s.Run("--json", "audit", "-w", "team7", "--search", want), "0.id").Str
		return s.rest("GET", inOrg+"/audit/"+id, "", want)
	}),
	among("REST: 100 audit records after a cursor", `"more":true`, func(s *site, want string) func() {
		return s.rest("GET", inOrg+"/audit-feed", "", want)
	}),
	among("REST: enable a server and call it", "", func(s *site, _ string) func() {
		enable, call := s.rest("PUT", inWorkspace+"/grants/crm2", "{}", "crm2"), s.echo(s.mcp(), "crm2", text(1))
		disable := s.rest("DELETE", inWorkspace+"/grants/crm2", "", "true")
		return func() { enable(); call(); disable() }
	}),
	page("overview", "", "crm1"),
	page("workspaces", "/workspaces", "team1"),
	page("servers", "/servers", "crm10"),
	page("a server", "/servers/crm1", "team{last}"),
	page("activity search", "/activity?q=find_3", "crm1__find_3"),
	command("status", "127.0.0.1"),
	command("catalog", "youtrack"),
	command("workspace list", "team{last}"),
	command("server list", "crm10"),
	command("key create", "pb"),
	command("audit --server crm1", "crm1__"),
	command("audit verify", "is intact"),
	command("audit checkpoint", "patchbay-audit"),
	command("doctor", "database"),
	command("export", "team{last}:"),
	command("apply -f teams.yaml", "Nothing to change"),
	among("`apply` of a change to each", "team{last}", func(s *site, want string) func() {
		apply := s.command("apply -f rates.yaml", want)
		return func() {
			s.file("rates.yaml", s.fresh("workspaces:\n"+repeat(usualTeams*s.scale, "  team{i}: {rate: 100{n}/s}\n", "")))
			apply()
		}
	}),
	command("backup b.zip --overwrite", "b.zip"),
	among("`restore`", "", func(s *site, _ string) func() {
		s.Run("backup", "b.zip", "--overwrite")
		return func() {
			output := s.install(s.b).Run("restore", filepath.Join(s.Dir, "b.zip"), "--key-file", filepath.Join(s.Data, "master.key"))
			require.Contains(s.b, output, "Restored")
		}
	}),
	alone(command("workspace list", "team{last}")),
	alone(command("key create", "pb")),
	alone(command("tools", "crm1__find_20")),
	alone(command("call crm1__echo --json nonce=Zoë", "Zoë")),
	alone(among("`serve`, a call, and stop", "", func(s *site, _ string) func() {
		return func() { s.echo(s.mcp(), "crm1", text(1))(); s.stop() }
	})),
}

// postgresRows leaves out the rows in which the store has little part.
func postgresRows() []row {
	return slices.DeleteFunc(slices.Clone(storeRows), func(r row) bool {
		return slices.ContainsFunc([]string{"status", "catalog", "list`", "tools", "doctor"}, func(part string) bool { return strings.Contains(r.name, part) })
	})
}
