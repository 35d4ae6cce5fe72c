package pdf_test

import (
	"bytes"
	"compress/lzw"
	"encoding/ascii85"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

const filledForm = "Name: Zoë\n[x] Send a copy"

func sample(t testing.TB, name string) []byte {
	content, err := os.ReadFile(filepath.Join("testdata", name+".pdf"))
	require.NoError(t, err)
	return content
}

func TestFilesOfRealPrograms(t *testing.T) {
	const want = "# Quarterly report\n\nThe office finished five difficult fixes in Zürich and Москва.\n\n" +
		"| Item | Count | Price |\n| --- | --- | --- |\n| Cable | 2 | 4.50 |\n| Plug \\| socket |  | 12.00 |\n\nשלום עולם"
	for _, name := range []string{"chromium", "libreoffice"} {
		assert.Equal(t, document.Excerpt{Markdown: want}, mustRead(t, sample(t, name)), name)
	}
}

func TestWaysOfStoring(t *testing.T) {
	for _, name := range []string{"form", "packed", "open-rc4-40", "open-rc4-128", "open-aes-128", "open-aes-256-r5", "open-aes-256"} {
		content := sample(t, name)
		for change, changed := range map[string][]byte{
			"as it is":           content,
			"after a header":     append([]byte("Content-Type: application/pdf\n\n"), content...),
			"without its tables": bytes.ReplaceAll(content, []byte("startxref"), []byte("         ")),
			"with wrong offsets": bytes.Replace(content, []byte("\n"), []byte("\n% moves all that follows\n"), 1),
		} {
			assert.Equal(t, document.Excerpt{Markdown: filledForm}, mustRead(t, changed), "%s %s", name, change)
		}
	}
}

func TestAPasswordIsRefused(t *testing.T) {
	for _, name := range []string{"locked-rc4-128", "locked-aes-256"} {
		_, err := read(t, sample(t, name), document.Selection{})
		assert.EqualError(t, err, `"a.pdf" is encrypted: ask for a copy without a password`, name)
	}
}

func TestAnUpdateReplacesAnObject(t *testing.T) {
	file := drawing(at(50, 700, "old"))
	object := "4 0 obj\n" + stream("", at(50, 700, "new")) + "\nendobj\n"
	file = fmt.Appendf(file, "%sxref\n4 1\n%010d 00000 n \ntrailer<</Root 1 0 R/Prev %d>>\nstartxref\n%d\n%%%%EOF",
		object, len(file), bytes.Index(file, []byte("xref")), len(file)+len(object))
	assert.Equal(t, "new", mustRead(t, file).Markdown)
}

func TestFilters(t *testing.T) {
	content := at(50, 700, "aaaa")
	encode := func(newWriter func(io.Writer) io.WriteCloser, data string) string {
		var encoded strings.Builder
		w := newWriter(&encoded)
		_, err := io.WriteString(w, data)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		return encoded.String()
	}
	before, after, _ := strings.Cut(content, "aaaa")
	for filter, data := range map[string]string{
		"/ASCIIHexDecode":              hex.EncodeToString([]byte(content)) + ">",
		"[/ASCII85Decode/FlateDecode]": encode(ascii85.NewEncoder, deflate(content)) + "~>",
		"/LZWDecode":                   encode(func(w io.Writer) io.WriteCloser { return lzw.NewWriter(w, lzw.MSB, 8) }, content),
		"/RunLengthDecode":             fmt.Sprintf("%c%s\xfda%c%s\x80", len(before)-1, before, len(after)-1, after),
	} {
		assert.Equal(t, document.Excerpt{Markdown: "aaaa"}, mustRead(t, onePage("", stream("/Filter"+filter, data))), filter)
	}
	assert.Equal(t, "aaaa", mustRead(t, onePage("", "<</Length 3>>\nstream\n"+content+"endstream")).Markdown, "a wrong length")
}

func TestDamageIsNamed(t *testing.T) {
	broken := stream("/Filter/FlateDecode", "not compressed")
	excerpt := mustRead(t, manyPages(stream("", at(50, 700, "whole")), broken))
	assert.Equal(t, "[Page 1]\n\nwhole", excerpt.Markdown)
	assert.Contains(t, excerpt.Notes, "The file is damaged: text may be missing from page 2.")

	for name, file := range map[string][]byte{
		"only a header":        []byte("%PDF-1.7\n"),
		"a broken page":        onePage("", broken),
		"garbled operators":    drawing("BT/F 10 Tf 50 700 Td(a)\xa0Tj"),
		"no pages":             manyPages(),
		"pages in a loop":      assemble("<</Pages 2 0 R>>", "<</Count 1/Kids[2 0 R]>>"),
		"references in a loop": assemble("<</Pages 2 0 R>>", "3 0 R", "2 0 R"),
		"endless nesting":      drawing(strings.Repeat("[", 100_000)),
	} {
		_, err := read(t, file, document.Selection{})
		assert.ErrorIs(t, err, format.ErrDamaged, name)
	}
}

func TestACutFileIsNeverSilentlyShort(t *testing.T) {
	whole := manyPages(stream("", at(50, 700, "first")), stream("", at(50, 700, "second")))
	for size := len("%PDF-"); size < len(whole); size++ {
		excerpt, err := read(t, whole[:size], document.Selection{})
		if err == nil && !strings.Contains(excerpt.Markdown, "second") {
			assert.Contains(t, strings.Join(excerpt.Notes, " "), "damaged", size)
		}
	}
}

func TestLimits(t *testing.T) {
	// Each form draws the next one ten times.
	var forms []string
	for i := range 12 {
		forms = append(forms, stream(fmt.Sprintf("/Resources<</XObject<</X %d 0 R>>>>", i+6), strings.Repeat("/X Do ", 10)+strings.Repeat(" ", 2000)))
	}
	for name, file := range map[string][]byte{
		"compressed twice": onePage("", stream("/Filter[/FlateDecode/FlateDecode]", deflate(deflate(strings.Repeat(" ", 40<<20))))),
		"forms in forms":   drawing("/X Do", forms...),
		"too many glyphs":  drawing("BT/F .02 Tf 50 700 Td 1 Tz(" + strings.Repeat("x", 300_000) + ")Tj"),
		"too many pages":   assemble("<</Pages 2 0 R>>", "<</Count 2000000000/Kids[]>>"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := read(t, file, document.Selection{})
			assert.ErrorIs(t, err, format.ErrLimit)
		})
	}
	assert.Equal(t, "once", mustRead(t, drawing("/X Do", stream("", at(50, 700, "once")+"/X Do"))).Markdown, "a form that draws itself")
}

type countingReader struct {
	io.ReaderAt
	bytes int
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.bytes += len(p)
	return c.ReaderAt.ReadAt(p, offset)
}

func fullPage() string {
	var content strings.Builder
	for i := range 50 {
		content.WriteString(at(50, 750-12*i, fmt.Sprintf("Line %d of a page that is full of ordinary words, as in a long report.", i)))
	}
	return stream("", content.String())
}

func TestOnePageReadsLittleOfALongFile(t *testing.T) {
	content := manyPages(slices.Repeat([]string{fullPage()}, 1000)...)
	data := &countingReader{ReaderAt: bytes.NewReader(content)}
	excerpt, err := document.Read(t.Context(), document.File{Data: data, Size: int64(len(content))}, document.Selection{Pages: "900"})
	require.NoError(t, err)
	assert.Contains(t, excerpt.Markdown, "Line 49")
	assert.Less(t, data.bytes, len(content)/50)
}

func BenchmarkRead(b *testing.B) {
	for _, pages := range []int{10, 1000} {
		content := manyPages(slices.Repeat([]string{fullPage()}, pages)...)
		b.Run(fmt.Sprint("last of ", pages), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := read(b, content, document.Selection{Pages: fmt.Sprint(pages)})
				require.NoError(b, err)
			}
		})
	}
}
