package webpage_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
)

func read(t *testing.T, file document.File, page string, selection document.Selection) (document.Excerpt, error) {
	file.Data = strings.NewReader(page)
	file.Size = int64(len(page))
	return document.Read(t.Context(), file, selection)
}

func show(t *testing.T, page string) (markdown, notes string) {
	excerpt, err := read(t, document.File{Name: "a.html", URL: "https://example.com/docs/a.html"}, page, document.Selection{})
	require.NoError(t, err)
	return excerpt.Markdown, strings.Join(excerpt.Notes, " ")
}

var story = strings.TrimSpace(strings.Repeat("The office moves in May. ", 30))

const menu = `<a href="/">Home</a> <a href="/shop">Shop</a>`

func TestMainContent(t *testing.T) {
	for _, page := range []string{
		"<header>Acme</header><div>Accept cookies</div><main><nav>" + menu + "</nav><p>" + story + "</main><footer>Legal</footer>",
		"<div class=top-menu>" + menu + "</div><p>" + story + "<footer>Legal</footer>",
		"<p>Hello<article>" + story + "</article>",
	} {
		markdown, notes := show(t, "<title>News</title>"+page)
		assert.Equal(t, "# News\n\n"+story, markdown)
		assert.Contains(t, notes, `give pages "all"`)
	}
}

func TestMisleadingMarkupLosesNoContent(t *testing.T) {
	for _, page := range []string{
		"<main>Sign up</main><div>" + story,
		"<article>A teaser</article><div>" + story,
		"<nav>" + menu + "<p>" + story,
		"<header><main>" + story,
		"<article>" + strings.Repeat("Other news. ", 100) + "</article><article>" + story,
		"<p>Contents<nav><a href=/a>" + story + "</a></nav>",
		"<main><p>" + strings.Repeat("Text. ", 900) + "<aside>" + story,
	} {
		markdown, _ := show(t, page)
		assert.Contains(t, markdown, story, page)
	}
}

func TestTheCursorKeepsToTheWholePage(t *testing.T) {
	page := "<nav>" + menu + "</nav><main>" + story + "</main><footer>Legal</footer>"
	var text []string
	for selection := (document.Selection{Pages: "all"}); selection != (document.Selection{}); {
		excerpt, err := read(t, document.File{Name: "a.html", Length: 300}, page, selection)
		require.NoError(t, err)
		text = append(text, strings.Fields(excerpt.Markdown)...)
		selection = document.Selection{Cursor: excerpt.NextCursor}
	}
	assert.Equal(t, "[Home](/) [Shop](/shop) "+story+" Legal", strings.Join(text, " "))
}

func TestLinksAreResolved(t *testing.T) {
	markdown, _ := show(t, `<a href="../b?x=1&amp;y">b</a> <a href="//example.org/100%">c</a>`)
	assert.Equal(t, "[b](https://example.com/b?x=1&y) [c](https://example.org/100%25)", markdown)
	markdown, _ = show(t, `<base href="/v2/"><meta http-equiv=Refresh content="0; URL='new?a=1'">`)
	assert.Equal(t, "[This page redirects](https://example.com/v2/new?a=1)", markdown)
}

func TestNotesSayWhatIsMissing(t *testing.T) {
	_, notes := show(t, `<div id=root></div><script src=app.js></script>`)
	assert.Contains(t, notes, "may need JavaScript")
	_, notes = show(t, `<script src=app.js></script><p hidden>Secret<p>`+story)
	assert.Equal(t, "Hidden text of 6 characters was left out.", notes)
}

func TestEncodings(t *testing.T) {
	for _, test := range []struct{ encoding, mediaType, head, text string }{
		{"shift_jis", "text/html; charset=Shift_JIS", "", "請求書"},
		{"iso-2022-jp", "", "<meta charset=iso-2022-jp>", "請求書"},
		{"koi8-r", "text/html", `<meta http-equiv=Content-Type content="text/html; charset=koi8-r">`, "Привет"},
		{"windows-1251", "", "<script>" + story + story + "'<meta charset=big5>'</script><META Charset='cp1251'>", "Привет"},
		{"windows-1251", "text/html; charset=utf-8", "<meta charset=windows-1251>", "Привет"},
		{"iso-8859-2", "application/xhtml+xml", `<?xml version="1.0" encoding="ISO-8859-2"?>`, "Łódź"},
		{"utf-8", "text/html; charset=iso-8859-1", "", "Größe"},
		{"windows-1252", "", "", "Größe €"},
		{"utf-16le", "", "\ufeff", "Größe"},
		{"utf-8", "", "<!--" + story + story + "-->", "Größe"},
	} {
		encoding, err := htmlindex.Get(test.encoding)
		require.NoError(t, err)
		page, err := encoding.NewEncoder().String(test.head + "<p>" + test.text)
		require.NoError(t, err)
		excerpt, err := read(t, document.File{Name: "a.htm", MediaType: test.mediaType}, page, document.Selection{})
		require.NoError(t, err)
		assert.Equal(t, test.text, excerpt.Markdown, test.encoding)
	}
}

func TestDetection(t *testing.T) {
	for name, isPage := range map[string]bool{"export.xls": true, "download": true, "README.md": false} {
		_, err := read(t, document.File{Name: name}, "<table><tr><td>a</table>", document.Selection{})
		assert.Equal(t, isPage, err == nil, name)
	}
}
