package wide

import (
	"fmt"
	"net/http"
	"strings"
)

func furnishFlows(s *site) {
	s.start()
	s.Run("server", "add", "crm", "-w", "default", "--", s.program("e2e/wide/mirror"))
}

// chain is a flow in which each of n actions passes on the result of the last.
func chain(n int) string {
	var flow strings.Builder
	flow.WriteString(`node n0 @patchbay/mcp-trigger { tool_name = "chain", tool_description = "Passes it on." }
		node done @patchbay/return
		n0.mcp -> n1.input
		`)
	for i := 1; i <= n; i++ {
		next := fmt.Sprint("n", i+1)
		if i == n {
			next = "done"
		}
		fmt.Fprintf(&flow, `node n%d @patchbay/mcp-action { tool = "crm__echo", arguments = { content = [{ type = "text", text = "Grüße {{ mcp.tool_name }} %[1]d" }] } }
			n%[1]d.result -> %s.input
			`, i, next)
	}
	return flow.String()
}

// endpoint deploys nodes between an API trigger and a return, and posts n records there.
func (s *site) endpoint(name, nodes string, n int, want string) func() {
	s.Run("flow", "deploy", s.file(name+".tsl", `node api @patchbay/api-trigger { path = "/`+name+`" }
		node done @patchbay/return
		`+nodes))
	return s.expect(want, s.request(http.DefaultClient, "POST", s.url()+"/flows/default/default/"+name, bearer(s.key), records(n)))
}

var flowRows = []row{
	{"`flow deploy`", 40, "nodes", func(s *site, n int) func() {
		deploy := s.command("flow deploy chain.tsl", "chain")
		return func() { s.file("chain.tsl", s.fresh("# {n}\n")+chain(n)); deploy() }
	}},
	{"A chain of actions, as a tool", 40, "nodes", func(s *site, n int) func() {
		s.Run("flow", "deploy", s.file("chain.tsl", chain(n)))
		return s.expect(fmt.Sprint("Grüße chain ", n), s.mcp().call("chain", "{}"))
	}},
	{"`flow run`", 40, "nodes", func(s *site, n int) func() {
		s.file("trial.tsl", strings.Replace(chain(n), `"chain"`, `"trial"`, 1))
		return s.command("flow run trial.tsl", fmt.Sprint("Grüße trial ", n))
	}},
	{"API trigger and return", 1000, "records", func(s *site, n int) func() {
		return s.endpoint("plain", "api.payload -> done.input", n, records(n))
	}},
	{"A loop of actions", 100, "records", func(s *site, n int) func() {
		return s.endpoint("loop", `node each @patchbay/for-each { maxItems = 10000 }
			node act @patchbay/mcp-action { tool = "crm__echo", arguments = { content = [{ type = "text", text = "{{ item.name }} of {{ payload.length }}" }] } }
			api.payload -> each.input
			each.item -> act.input
			each.done -> done.input`, n, fmt.Sprintf(`\"%d\" of %[1]d`, n))
	}},
	{"A code node", 100, "records", func(s *site, n int) func() {
		return s.endpoint("script", `node js @patchbay/code { code = "return input.map(r => ({ ...r, name: r.name.toUpperCase() }))" }
			api.payload -> js.input
			js.result -> done.input`, n, fmt.Sprintf(`ZOË \"%d\"`, n))
	}},
	{"`flow runs`", 100, "runs", func(s *site, n int) func() {
		run := s.endpoint("often", "api.payload -> done.input", 1, records(1))
		for range n {
			run()
		}
		return s.command("flow runs", "often")
	}},
}
