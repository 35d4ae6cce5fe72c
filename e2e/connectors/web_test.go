package connectors

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

// serveSite starts a site on loopback with one page, in Latin-1. With the parameter "to" it redirects there.
func serveSite(t testing.TB) (address, host string) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if target := r.FormValue("to"); target != "" {
			http.Redirect(w, r, target, http.StatusFound)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
		fmt.Fprint(w, "<nav>Menu</nav><main><h1>Gr\xfc\xdfe</h1></main>")
	}))
	t.Cleanup(site.Close)
	return site.URL, site.Listener.Addr().String()
}

func urlArgument(address string) string { return fmt.Sprintf(`{"url":%q}`, address) }

func TestWebReachesOnlyThePrivateSitesThatTheOperatorOpened(t *testing.T) {
	t.Parallel()
	p := harness.Install(t)
	gateway := p.Serve()
	wiki, wikiHost := serveSite(t)
	other, otherHost := serveSite(t)
	add(p, "files", "files", nil)
	add(p, "web", "web", settings{"allowed_sites": wikiHost + "," + otherHost})
	client := connect(t, p, gateway, "default")
	refused := func(address, why string) {
		reply := client.Call("web__fetch", urlArgument(address))
		assert.True(t, reply.IsError())
		assert.Contains(t, reply.Text(), why)
	}
	refused(wiki, "loopback address")

	p.Run("server", "edit", "web", "--network", wikiHost)
	assert.Contains(t, succeed(t, client, "web__fetch", urlArgument(wiki)), "# Grüße")
	refused(wiki+"?to="+other, "loopback address")
	succeed(t, client, "web__save_file", urlArgument(wiki))
	assert.Regexp(t, `^Menu\n\n# Grüße\[The text is not UTF-8`, succeed(t, client, "files__read_file", `{"name":"index.html","pages":"all"}`))

	p.Run("server", "edit", "web", "--network", wikiHost+","+otherHost, "--set", "allowed_sites="+wikiHost)
	refused(wiki+"?to="+other, "is not an allowed site")
}
