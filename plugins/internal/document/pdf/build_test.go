package pdf_test

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
)

func read(t testing.TB, content []byte, selection document.Selection) (document.Excerpt, error) {
	return document.Read(t.Context(), document.File{Name: "a.pdf", Data: bytes.NewReader(content), Size: int64(len(content))}, selection)
}

func mustRead(t testing.TB, content []byte) document.Excerpt {
	t.Helper()
	excerpt, err := read(t, content, document.Selection{})
	require.NoError(t, err)
	return excerpt
}

// assemble numbers objects from 1, and writes their table. The first is the catalog.
func assemble(objects ...string) []byte {
	file := bytes.NewBufferString("%PDF-1.7\n")
	table := fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	var entries strings.Builder
	for i, object := range objects {
		fmt.Fprintf(&entries, "%010d 00000 n \n", file.Len())
		fmt.Fprintf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	fmt.Fprintf(file, "%s%strailer\n<</Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", table, entries.String(), file.Len())
	return file.Bytes()
}

func stream(entries, data string) string {
	return fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", entries, len(data), data)
}

func deflate(data string) string {
	var packed bytes.Buffer
	w, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	_, _ = w.Write([]byte(data))
	_ = w.Close()
	return packed.String()
}

// resources has the fonts F, B (bold) and M (monospace). It calls object 5 both the font X and the XObject X.
const resources = `/Resources<</XObject<</X 5 0 R>>/Font<</X 5 0 R
	/F<</Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>
	/B<</Subtype/Type1/BaseFont/Helvetica-Bold>>/M<</Subtype/Type1/BaseFont/Courier>>>>>>`

// onePage returns a file whose page has more entries and a content stream. Further objects are numbered from 5.
func onePage(entries, contents string, more ...string) []byte {
	return assemble(append([]string{
		"<</Type/Catalog/Pages 2 0 R>>",
		"<</Type/Pages/Count 1/Kids[3 0 R]/MediaBox[0 0 600 800]" + resources + ">>",
		"<</Type/Page/Parent 2 0 R/Contents 4 0 R" + entries + ">>",
		contents,
	}, more...)...)
}

func drawing(content string, more ...string) []byte { return onePage("", stream("", content), more...) }

// manyPages returns a file with a page for each content stream.
func manyPages(contents ...string) []byte {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", ""}
	var kids strings.Builder
	for _, content := range contents {
		fmt.Fprintf(&kids, "%d 0 R ", len(objects)+1)
		objects = append(objects, fmt.Sprintf("<</Type/Page/Parent 2 0 R/Contents %d 0 R>>", len(objects)+2), content)
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]/MediaBox[0 0 600 800]%s>>", len(contents), kids.String(), resources)
	return assemble(objects...)
}

// at draws text of 10 points.
func at(x, y int, text string) string {
	return fmt.Sprintf("BT/F 10 Tf %d %d Td(%s)Tj ET\n", x, y, text)
}
