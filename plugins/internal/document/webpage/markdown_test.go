package webpage_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/webpage"
)

// converts checks pairs of HTML and Markdown.
func converts(t *testing.T, pairs [][2]string) {
	t.Helper()
	for _, pair := range pairs {
		markdown, err := webpage.Markdown(pair[0])
		require.NoError(t, err)
		assert.Equal(t, pair[1], markdown, pair[0])
	}
}

func TestBlocks(t *testing.T) {
	converts(t, [][2]string{
		{"<h2>One<br>line <a href=#x>¶</a></h2><p>a\n  b<p>c<br>d<hr>e", "## One line\n\na b\n\nc\nd\n\n---\n\ne"},
		{"<div>a</div><div><br></div><div>b<br></div><div>c</div>", "a\n\nb\nc"},
		{"<ul><li><p>a<ul><li>b</ul><li><li>c</ul>d", "- a\n\n  - b\n- c\n\nd"},
		{"<ol start=9><li>a<li>b<ol type=a><li>c</ol><li value=20>d</ol>", "9. a\n10. b\n    a. c\n20. d"},
		{"<ol reversed><li>a<li>b</ol>", "2. a\n1. b"},
		{"<dl><dt>Term<dd>Meaning</dl>", "Term\n: Meaning"},
		{"Ada:<blockquote><p>a<p>b<blockquote>c</blockquote></blockquote>Mine", "Ada:\n\n> a\n>\n> b\n>\n> > c\n\nMine"},
		{"<pre><code class=language-go>if a &lt; b {\n\n\t```\n}\n</code></pre>", "````go\nif a < b {\n\n\t```\n}\n````"},
		{"<ul><li>Run:<pre>a\n b</pre></ul>", "- Run:\n\n  ```\n  a\n   b\n  ```"},
		{`<pre><a href="a.txt">a.txt</a>  12K</pre>`, "```\na.txt  12K\n```\n\n- [a.txt](a.txt)"},
		{"<div style='white-space: pre-wrap'>a\nb</div>c\nd", "a\nb\nc d"},
		{`<script src="a.js"/><title/><p>XHTML`, "XHTML"},
		{"<p># no heading<p>| no table<p>[no](link)", "\\# no heading\n\n\\| no table\n\n[no]\\(link)"},
	})
}

func TestInlineElements(t *testing.T) {
	converts(t, [][2]string{
		{"a<b> b <strong>c</strong> </b>d<i></i> <del>5</del> 10<sup>2</sup>", "a **b c** d ~~5~~ 10<sup>2</sup>"},
		{"<b>a<br>b</b>", "**a**\n**b**"},
		{"<code>a_b</code> <code>`</code>", "`a_b` `` ` ``"},
		{`<a href="https://example.com/a (b)">x[1]</a>`, `[x\[1\]](https://example.com/a%20%28b%29)`},
		{`<a href="https://example.com/">https://example.com/</a>`, "<https://example.com/>"},
		{`<a href="javascript:go()">Go</a> <a href="/x"><img src=i.png alt=Home></a>`, "Go [Home](/x)"},
		{`<a href="/x"><h3>Card</h3><p>More</p></a>`, "### [Card](/x)\n\nMore"},
		{`<img src=t.gif><img src=c.png alt=Chart> <img src="data:image/png;base64,AAAA" alt=Logo>`, "![Chart](c.png) Logo"},
		{`<input type=checkbox checked>Done <select><option>a<option selected>b</select><input type=hidden value=x>`, "[x] Done b"},
		{`<math alttext="x^2"><mi>x</mi><mn>2</mn></math>`, "$x^2$"},
		{`<iframe src="/map" title=Map><p>No frames</iframe>`, "[Embedded: Map](/map)"},
	})
}

func TestHiddenElementsAreLeftOut(t *testing.T) {
	converts(t, [][2]string{
		{`a<p hidden>x</p><span style="DISPLAY: none !important">x</span><template>x</template><!-- x --><dialog>x</dialog>`, "a"},
		{`a<i style="font-size:0px">x</i><i style="opacity:0">x</i><div style="max-height:0;overflow:hidden">x</div>`, "a"},
		{`<style>/* } */ .x, #y { display: none }</style>a<p class="b x">x<p id=y>x`, "a"},
		{`<style>@media print { .x { display: none } } .y p { display: none }</style><p class="x y">a`, "a"},
		{`<style>.x{display:none} @media (min-width:1px){.md\:on{display:block}}</style><p class="x md:on">a`, "a"},
		{`<body style="display:none"><div style="font-size:0"><p style="font-size:9pt">a</div><p role=tabpanel hidden>b`, "a\n\nb"},
		{`<noscript><p>a</p></noscript><script>document.write("<p>x")</script>`, "a"},
	})
}

func TestTables(t *testing.T) {
	const ab = "| A | B |\n| --- | --- |\n"
	const abc = "| A | B | C |\n| --- | --- | --- |\n"
	converts(t, [][2]string{
		{"<table><caption>Costs</caption><tr><td>A<td>B<tr><td>a|b<td><p>c<p>d</table>", "Costs\n\n" + ab + `| a\|b | c<br>d |`},
		{"<table><tr><th>A<th>B<th>C<tr><td rowspan=2>1<td colspan=2>2<tr><td>3<td>4<tr><td colspan=2>5<td>6</table>",
			abc + "| 1 | 2 | (merged ←) |\n| (merged ↑) | 3 | 4 |\n| 5 | (merged ←) | 6 |"},
		{"<table><tr><th>A<th>B<th>C<tr><td>1<td>2<td rowspan=0>3<tr><td>4</table>", abc + "| 1 | 2 | 3 |\n| 4 |  | (merged ↑) |"},
		{"<table><tr><th rowspan=2>Item<th colspan=2>2026<tr><th>In<th>Out<tr><td>a<td>1<td>2</table>",
			"| Item | 2026 / In | 2026 / Out |\n| --- | --- | --- |\n| a | 1 | 2 |"},
		{"<table><tfoot><tr><td>3<td>4<thead><tr><td rowspan=5>A<td>B<tbody><tr><td>1<td>2</table>", ab + "| 1 | 2 |\n| 3 | 4 |"},
		{"<table><tr><td colspan=2>Costs<tr><td>A<td>B<tr><td>1<td>2</table>", "Costs\n\n" + ab + "| 1 | 2 |"},
		{`<table border="1"/><tr/><th>A<th>B<tr><td>1<td>2</table>`, ab + "| 1 | 2 |"},
		{"<table><tr><th>A<th>B<tr><td hidden>id<td>1<td>2</table>", ab + "| 1 | 2 |"},
		{"<table><tr><th>A<th>B<tr><td hidden>1<td>2</table>", ab + "|  | 2 |"},
		{"<table><tr><th>A<th>B<tr><td><i aria-label=Yes></i><td><svg><title>No</title></svg></table>", ab + "| Yes | No |"},
		{"<table><tr><th>A<th>B<tr><td>1<td><table><tr><td>a<td>b<tr><td>c<td>d</table></table>", ab + "| 1 | a\tb<br>c\td |"},
	})
}

func TestLayoutTablesAreNotTables(t *testing.T) {
	converts(t, [][2]string{
		{"<table><tr><td>a<tr><td>b</table>", "a\nb"},
		{"<table role=presentation><tr><td>Total<td>5<tr><td>Tax<td>1</table>", "Total\t5\nTax\t1"},
		{"<table><tr><td>Logo<td>Hi<tr><td>Menu<td><h1>Prices</h1><table><tr><td>Tea<td>2<tr><td>Jam<td>3</table></table>",
			"Logo\tHi\nMenu\n\n# Prices\n\n| Tea | 2 |\n| --- | --- |\n| Jam | 3 |"},
	})
}

// Each cell of a random tiling names its first column, and must arrive in that one.
func TestSpansNeverShiftAValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const columns, rows = 5, 6
		var page strings.Builder
		page.WriteString("<table><tr><th>0<th>1<th>2<th>3<th>4")
		var busyUntil [columns]int
		cells := 0
		for row := range rows {
			page.WriteString("<tr>")
			for column := range columns {
				if busyUntil[column] > row {
					continue
				}
				free := 1
				for column+free < columns && busyUntil[column+free] <= row {
					free++
				}
				width, height := rapid.IntRange(1, free).Draw(t, "width"), rapid.IntRange(1, 3).Draw(t, "height")
				for i := range width {
					busyUntil[column+i] = row + height
				}
				fmt.Fprintf(&page, "<td colspan=%d rowspan=%d>%d:%d.", width, height, column, cells)
				cells++
			}
		}
		markdown, err := webpage.Markdown(page.String())
		require.NoError(t, err)
		for _, line := range strings.Split(markdown, "\n")[2:] {
			for column, value := range strings.Split(line[1:len(line)-1], "|") {
				assert.Regexp(t, fmt.Sprintf(`^ (%d:\d+\.|\(merged .\)) $`, column), value)
			}
		}
		for cell := range cells {
			assert.Contains(t, markdown, fmt.Sprintf(":%d.", cell))
		}
	})
}

func TestTagsThatAreNeverClosedLoseNoText(t *testing.T) {
	markdown, err := webpage.Markdown(strings.Repeat("<div><font>a", 2000) + "<p hidden>x")
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("a\n", 1999)+"a", markdown)
}

func TestLimits(t *testing.T) {
	t.Parallel()
	for page, limit := range map[string]string{
		strings.Repeat("<table><tr><td>", 200):                                "nested more than 512 deep",
		strings.Repeat("<p>a", 600_000):                                       "128 MiB of memory",
		"<table><tr><th>a<tr>" + strings.Repeat("<td colspan=1000>a", 20_000): "128 MiB of memory",
	} {
		_, err := webpage.Markdown(page)
		require.ErrorIs(t, err, format.ErrLimit)
		assert.ErrorContains(t, err, limit)
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add(`<p a="b>c">é &amp; <a href="https://example.com">x</a><!-- <style>`)
	f.Add(`<style>.a{display:none}}{</style><table><tr><th colspan=2>a<th>b<tr><td rowspan=0 class=a>1<td><pre>x</pre><tr></table>`)
	f.Add(`<h1><ol type=a start=-3><li><svg><title>t</svg><math><mi>x</math><blockquote><code> </code><pre>a`)
	f.Fuzz(func(t *testing.T, page string) {
		markdown, err := webpage.Markdown(page)
		if err != nil {
			require.ErrorIs(t, err, format.ErrLimit)
		}
		assert.True(t, utf8.ValidString(markdown))
	})
}

// BenchmarkMarkdown shows that the time for each byte does not grow with the page.
func BenchmarkMarkdown(b *testing.B) {
	for name, piece := range map[string]string{
		"article":  `<h2>Costs</h2><p>They <b>rose</b> in <a href="/may">May</a>, and fell again in June.</p>`,
		"table":    `<tr><td rowspan=2>North<td>12.50<td>May<tr><td colspan=2>None`,
		"unclosed": `<div><font>a</x>`,
	} {
		for _, count := range []int{2000, 20_000} {
			page := "<table>" + strings.Repeat(piece, count)
			if name != "table" {
				page = strings.Repeat(piece, count)
			}
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				b.SetBytes(int64(len(page)))
				for b.Loop() {
					_, err := webpage.Markdown(page)
					require.NoError(b, err)
				}
			})
		}
	}
}
