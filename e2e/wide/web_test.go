package wide

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
)

// publish serves a page on loopback, and adds a web connector that can reach only that.
func (s *site) publish(page string) (web tools, address string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, page)
	}))
	s.b.Cleanup(server.Close)
	web = s.add("web", nil)
	s.Run("server", "edit", "it", "--network", server.Listener.Addr().String())
	return web, server.URL
}

func webArticle(n int) string {
	const section = `<h2>Part {i}</h2><p>Zoë's costs <b>rose</b> in <a href="/months/{i}">May</a>.<ul><li>Rent<li>Power</ul>`
	return `<nav><a href="/">Home</a></nav><main>` + repeat(n, section, "") + "</main>"
}

var webRows = []row{
	{"`fetch`, an article", 500, "sections", func(s *site, n int) func() {
		web, address := s.publish(webArticle(n))
		return web("fetch", "## Part 2", `{"url":%q}`, address)
	}},
	{"`fetch`, a table with spans", 1000, "rows", func(s *site, n int) func() {
		web, address := s.publish("<table><tr><th>Region<th>Month<th>Total" + repeat(n/2, "<tr><td rowspan=2>R{i}<td>May<td>{i}.50<tr><td colspan=2>None", ""))
		return web("fetch", "| R2 | May | 2.50 |", `{"url":%q}`, address)
	}},
	{"`save_file`", 5000, "sections", func(s *site, n int) func() {
		page := webArticle(n)
		web, address := s.publish(page)
		saved := 0
		return func() {
			saved++
			web("save_file", fmt.Sprint(len(page)), `{"url":%q,"save_as":"page-%d.html"}`, address, saved)()
		}
	}},
}
