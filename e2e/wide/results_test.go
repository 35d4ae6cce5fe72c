package wide

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func furnishResults(s *site) {
	s.start()
	s.Run("server", "add", "stdio", "-w", "default", "--", s.program("e2e/wide/mirror"), "-typed")
	s.Run("workspace", "set", "default", "--max-result", "20000")
}

// table is a result with some records, as text and as structured content.
func table(n int) string {
	data := `{"rows":` + records(n) + `}`
	return `"content":[{"type":"text","text":` + quote(data) + `}],"structuredContent":` + data
}

// readOn has a result cut, and returns the work of reading in it.
func (s *site) readOn(members, arguments, want string) func() {
	c := s.mcp()
	id := regexp.MustCompile(`res_\w+`).Find(c.call("stdio__echo", "{"+members+"}")())
	return s.expect(want, c.call("read_result", fmt.Sprintf(`{"id":%q,%s}`, id, arguments)))
}

var resultRows = []row{
	{"Within the budget", 1, "KiB", func(s *site, n int) func() { return s.echo(s.mcp(), "stdio", text(n)) }},
	{"Cut and keep text", 250, "KiB", func(s *site, n int) func() {
		return s.expect("Read on with", s.mcp().call("stdio__echo", "{"+text(n)+"}"))
	}},
	{"Cut, shrink and keep records", 2500, "records", func(s *site, n int) func() {
		return s.expect(`"structuredContent":{"_cut"`, s.mcp().call("stdio__typed", "{"+table(n)+"}"))
	}},
	{"Outside check passes both ways", 10, "KiB", func(s *site, n int) func() {
		webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			fmt.Fprint(w, `{"action":"pass"}`)
		}))
		s.b.Cleanup(webhook.Close)
		checked := s.fresh("checked{n}")
		s.Run("workspace", "create", checked)
		s.Run("workspace", "enable", checked, "stdio")
		s.Run("outside-check", "set", "-w", checked, "--url", webhook.URL, "--secret", "not-a-real-secret")
		return s.echo(s.overHTTP(harness.Modern, s.Run("key", "create", "-w", checked)), "stdio", text(n))
	}},
	{"`read_result`: a page", 250, "KiB", func(s *site, n int) func() { return s.readOn(text(n), `"offset":100000`, "Characters 100000 to") }},
	{"`read_result`: search", 250, "KiB", func(s *site, n int) func() { return s.readOn(text(n), `"search":"the END"`, "The end.") }},
	{"`read_result`: path", 2500, "records", func(s *site, n int) func() {
		return s.readOn(table(n), `"path":"rows[-1].id"`, fmt.Sprintf(`"text":"%d"`, n))
	}},
}
