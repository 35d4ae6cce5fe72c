package connectors

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func TestAWrittenPDFReadsBack(t *testing.T) {
	t.Parallel()
	p := harness.Install(t)
	p.Serve()
	add(p, "files", "files", nil)
	add(p, "pdf", "pdf", nil)
	const markdown = "# Prices\n\nThese are the final prices for Zürich and Москва, as agreed in March.\n\n" +
		"| Item | Count | Price |\n| --- | --- | --- |\n| Cable | 2 | 4.50 |\n| Plug |  | 12.00 |"
	p.Run("call", "pdf__markdown_to_pdf", "name=prices.pdf", "markdown="+markdown)
	assert.Contains(t, p.Run("call", "files__read_file", "name=prices.pdf", "pages=1"), markdown)
}
