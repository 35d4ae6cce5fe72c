package pdf_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
)

// wordPattern matches a run of letters, a run of digits, or one character of a script that has no spaces.
var wordPattern = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}]|[^\P{L}\p{Han}\p{Hiragana}\p{Katakana}]+|\p{N}+`)

// pageLabel matches what the reader adds, which must not count as found.
var pageLabel = regexp.MustCompile(`(?m)^\[Page \d+(, continued)?\]$`)

func countWords(text string) map[string]int {
	counts := map[string]int{}
	for _, word := range wordPattern.FindAllString(norm.NFKC.String(text), -1) {
		counts[word]++
	}
	return counts
}

// TestCorpus compares the reader with pdftotext on the files in the folder
// PATCHBAY_PDF_CORPUS. A word counts as often as both find it.
func TestCorpus(t *testing.T) {
	folder := os.Getenv("PATCHBAY_PDF_CORPUS")
	if folder == "" {
		t.Skip("PATCHBAY_PDF_CORPUS names no folder of PDF files")
	}
	paths, err := filepath.Glob(filepath.Join(folder, "*.pdf"))
	require.NoError(t, err)
	type score struct {
		name          string
		found, wanted int
	}
	share := func(s score) float64 { return 100 * float64(s.found) / float64(s.wanted) }
	var scores []score
	total := score{name: "all files"}
	for _, path := range paths {
		reference, err := exec.Command("pdftotext", path, "-").Output()
		wanted := countWords(string(reference))
		if err != nil || len(wanted) == 0 {
			t.Logf("pdftotext finds no words in %s", filepath.Base(path))
			continue
		}
		found := countWords(pageLabel.ReplaceAllString(readFile(t, path), ""))
		s := score{name: filepath.Base(path)}
		for word, count := range wanted {
			s.wanted += count
			s.found += min(count, found[word])
		}
		scores = append(scores, s)
		total.found += s.found
		total.wanted += s.wanted
	}
	require.NotEmpty(t, scores)
	slices.SortFunc(scores, func(a, b score) int { return cmp.Compare(share(a), share(b)) })
	for _, s := range append(scores, total) {
		t.Logf("%6.2f%% of %7d words in %s", share(s), s.wanted, s.name)
	}
	assert.GreaterOrEqual(t, share(total), 95.0)
}

// readFile follows the cursor to the end. A refusal counts as no words.
func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	var text strings.Builder
	var selection document.Selection
	for {
		excerpt, err := read(t, content, selection)
		if err != nil {
			t.Logf("%s: %v", filepath.Base(path), err)
		}
		text.WriteString(excerpt.Markdown + "\n")
		if excerpt.NextCursor == "" {
			return text.String()
		}
		selection.Cursor = excerpt.NextCursor
	}
}
