package web_test

import (
	"compress/gzip"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/documenttest"
	"github.com/patchbay-mcp/patchbay/plugins/web"
)

type args = sdktest.Args

// site is a local web server, whose path /go redirects to the parameter "to".
type site struct {
	*http.ServeMux
	url, host string
	requests  atomic.Int64
}

func newSite(t *testing.T) *site {
	s := &site{ServeMux: http.NewServeMux()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		for _, header := range []string{"Cookie", "Authorization", "Referer"} {
			assert.Empty(t, r.Header.Get(header))
		}
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "1"})
		s.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	s.host = server.Listener.Addr().String()
	s.HandleFunc("/go", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.FormValue("to"), http.StatusFound) })
	return s
}

// serve returns the address of the new file.
func (s *site) serve(path, mediaType, content string) string {
	s.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", mediaType)
		_, _ = io.WriteString(w, content)
	})
	return s.url + path
}

func (s *site) redirect(to string) string { return s.url + "/go?to=" + url.QueryEscape(to) }

func start(t *testing.T) (*site, *sdktest.Server) {
	t.Parallel()
	return newSite(t), sdktest.Start(t, web.Plugin(), nil)
}

func TestDefinition(t *testing.T) { sdktest.Snapshot(t, web.Plugin()) }

func TestAPageBehindARedirect(t *testing.T) {
	s, c := start(t)
	page := s.serve("/docs/new", "text/html; charset=windows-1251", "<nav>Menu</nav><main><h1>\xd6\xe5\xed\xfb</h1><a href=next>Next</a></main>")
	text := c.OK("fetch", args{"url": s.redirect("/docs/new")}).Text
	assert.Contains(t, text, "# Цены\n\n[Next]("+s.url+"/docs/next)")
	assert.Contains(t, text, fmt.Sprintf("Redirected to %q", page))
	assert.NotContains(t, text, "Menu")
	assert.Contains(t, c.OK("fetch", args{"url": page, "pages": "all"}).Text, "Menu")
	assert.Contains(t, c.OK("fetch", args{"url": page, "raw": true}).Text, "<h1>Цены</h1>")
}

func TestHTTPS(t *testing.T) {
	plain, c := start(t)
	page := plain.serve("/page", "text/html", "<p>Private")
	secure := httptest.NewTLSServer(plain.ServeMux)
	t.Cleanup(secure.Close)
	assert.Contains(t, c.Fails("fetch", args{"url": secure.URL + "/page"}), "patchbay ca add")

	c.Trust(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	assert.Equal(t, "Private", c.OK("fetch", args{"url": secure.URL + "/page"}).Text)
	assert.Contains(t, c.Fails("fetch", args{"url": secure.URL + "/go?to=" + page}), "https")
	assert.Zero(t, plain.requests.Load(), "no redirect leaves TLS")
	assert.Contains(t, c.OK("fetch", args{"url": plain.redirect(secure.URL + "/page")}).Text, "Private")
}

func TestKindsOfContent(t *testing.T) {
	s, c := start(t)
	s.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.RawQuery) })
	for address, want := range map[string]string{
		s.serve("/report", "application/octet-stream", documenttest.PDF("Total 12")): "Total 12",
		s.serve("/a.json", "application/json", `{"a": "<b>ü"}`):                      `{"a": "<b>ü"}`,
		s.serve("/a.html", "text/plain; charset=latin1", "<p>\xfc"):                  "<p>ü",
		s.serve("/de.csv", "text/csv", "Gr\xf6\xdfe;\x80"):                           "Größe;€\n[The text is not UTF-8",
		s.serve("/bmi.csv", "text/csv", "BMI,Age\n21,30"):                            "BMI,Age\n21,30",
		s.serve("/export.csv", "text/html", "a,b\n1,2"):                              "a,b\n1,2",
		s.serve("/a.bin", "application/octet-stream", "\x00\x01"):                    "use save_file",
		s.serve("/app", "text/html", "<div id=app></div><script>run()</script>"):     "may need JavaScript",
		s.serve("/empty", "text/html", ""):                                           "has no text",
		s.url + "/echo?q=ü b#top":                                                    "q=%C3%BC%20b",
	} {
		text := c.OK("fetch", args{"url": address}).Text
		assert.Contains(t, text, want)
		assert.NotContains(t, text, "Redirected")
	}
	picture := c.OK("fetch", args{"url": s.serve("/a.gif", "image/gif", "GIF89a\x00")})
	assert.Equal(t, "image", picture.Content[0].Type)
}

var cursorNote = regexp.MustCompile(`cursor "(.+?)"`)

func TestTheCursorReadsOnePageEvenIfItChanges(t *testing.T) {
	s, c := start(t)
	const lines = 10_000
	s.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		for i := range lines {
			fmt.Fprintf(w, "<p>v%d-%d;</p>", s.requests.Load(), i)
		}
	})
	var all, cursor, first string
	for {
		text := c.OK("fetch", args{"url": s.url, "cursor": cursor}).Text
		all += text
		found := cursorNote.FindStringSubmatch(text)
		if found == nil {
			break
		}
		cursor = found[1]
		if first == "" {
			first = cursor
		}
	}
	found := regexp.MustCompile(`v\d-\d+;`).FindAllString(all, -1)
	require.Len(t, found, lines)
	for i, line := range found {
		require.Equal(t, fmt.Sprintf("v1-%d;", i), line)
	}

	restarted := sdktest.Start(t, web.Plugin(), nil)
	assert.Contains(t, restarted.OK("fetch", args{"url": s.url, "cursor": first}).Text, "The page has changed")
	assert.Contains(t, c.OK("fetch", args{"url": s.url}).Text, "v3-0;", "a call with no cursor fetches anew")
}

func TestEveryHopIsChecked(t *testing.T) {
	open, byRules := start(t)
	closed := newSite(t)
	byRules.Allow(open.host)
	byList := sdktest.Start(t, web.Plugin(), sdktest.Settings{"allowed_sites": open.host})
	listedOnly := sdktest.Start(t, web.Plugin(), sdktest.Settings{"allowed_sites": closed.host})
	listedOnly.Allow()
	for _, tool := range []string{"fetch", "save_file"} {
		for _, address := range []string{closed.url, open.redirect(closed.url), open.redirect(open.redirect(closed.url))} {
			assert.Contains(t, byRules.Fails(tool, args{"url": address}), "patchbay network allow")
			assert.Contains(t, byList.Fails(tool, args{"url": address}), "is not an allowed site")
		}
		assert.Contains(t, listedOnly.Fails(tool, args{"url": closed.url}), "patchbay network allow", "the list opens no private address")
	}
	assert.Zero(t, closed.requests.Load())
}

func TestRefusals(t *testing.T) {
	s, c := start(t)
	s.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	s.HandleFunc("/private", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	for path, length := range map[string]int{"/short": 100, "/huge": 1 << 30} {
		s.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", fmt.Sprint(length)) })
	}
	withPassword := "http://ada:secret@" + s.host
	for address, want := range map[string]string{
		s.host:                        "a whole address",
		"ftp://" + s.host:             "https:// or http://",
		s.redirect("ftp://" + s.host): "https:// or http://",
		withPassword:                  "sends no credentials",
		s.redirect(withPassword):      "sends no credentials",
		s.url + "/loop":               "more than 10 times",
		s.url + "/missing":            "HTTP 404",
		s.url + "/private":            "wants a sign-in",
		s.url + "/short":              "broke off",
		s.url + "/huge":               "over the limit",
	} {
		for _, tool := range []string{"fetch", "save_file"} {
			assert.Contains(t, c.Fails(tool, args{"url": address}), want, address)
		}
	}
	_, exists := c.Workspace.File("short")
	assert.False(t, exists)
}

func TestTheLimitCountsWhatAReplyExpandsTo(t *testing.T) {
	s, c := start(t)
	s.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		defer packer.Close()
		_, _ = io.WriteString(packer, strings.Repeat("a", 33<<20))
	})
	assert.Contains(t, c.Fails("fetch", args{"url": s.url}), "over the limit of 32 MiB")
}

func TestACancelledCallLeavesTheSite(t *testing.T) {
	s, c := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	left := make(chan struct{})
	s.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
		close(left)
	})
	_, err := c.Call(ctx, "fetch", args{"url": s.url})
	require.Error(t, err)
	<-left
}

func TestSaving(t *testing.T) {
	s, c := start(t)
	s.HandleFunc("/named", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", `attachment; filename="../in/Q3.csv"`)
		fmt.Fprint(w, "Gr\xf6\xdfe")
	})
	s.HandleFunc("/a.tar.gz", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		fmt.Fprint(w, "Gr\xf6\xdfe")
	})
	for name, in := range map[string]args{
		"Q3.csv":     {"url": s.url + "/named"},
		"mine/b.csv": {"url": s.url + "/named", "save_as": "mine/b.csv"},
		"a.tar.gz":   {"url": s.url + "/a.tar.gz"},
		"index.html": {"url": s.serve("/docs/", "text/html", "Gr\xf6\xdfe")},
	} {
		assert.Contains(t, c.OK("save_file", in).Text, name)
		content, _ := c.Workspace.File(name)
		assert.Equal(t, "Gr\xf6\xdfe", string(content), name)
		assert.Contains(t, c.Fails("save_file", in), "already has a file")
	}
}
