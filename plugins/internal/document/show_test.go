package document_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
)

func TestAnAttachedCSVKeepsItsLetters(t *testing.T) {
	for _, c := range []struct {
		content, want string
		blocks        int
	}{
		{"Gr\xf6\xdfe;\x80", "Größe;€", 2},
		{"\xff\xfe\xf6\x00;\x00", "ö;", 1},
		{"BMI,Größe", "BMI,Größe", 1},
	} {
		file := kit.Download{Name: "a.csv", Body: io.NopCloser(strings.NewReader(c.content))}
		result, err := document.Show(t.Context(), file, document.Selection{}, "")
		require.NoError(t, err)
		assert.Equal(t, c.want, *result.Content[0].Text)
		assert.Len(t, result.Content, c.blocks, "only a guess gets a note")
	}
}
