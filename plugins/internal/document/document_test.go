package document

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// sheets is a format whose parts come from a function.
func sheets(count int, names []string, write func(file format.File, part int, out io.Writer) error) []format.Format {
	return []format.Format{{
		Detect: func(format.File) bool { return true },
		Open: func(file format.File) (format.Document, error) {
			return format.Document{Unit: "sheet", Parts: count, Names: names, Write: func(part int, out io.Writer) error { return write(file, part, out) }}, nil
		},
	}}
}

func texts(names []string, parts ...string) []format.Format {
	return sheets(len(parts), names, func(_ format.File, part int, out io.Writer) error {
		_, err := io.WriteString(out, parts[part])
		return err
	})
}

func anyFile(length int) File { return File{Data: strings.NewReader("x"), Size: 1, Length: length} }

func TestPages(t *testing.T) {
	book := texts([]string{"Costs", "1", "Notes"}, "a", "b", "")
	for pages, want := range map[string]Excerpt{
		"all":    {Markdown: "[Sheet 1: Costs]\n\na\n\n[Sheet 2: 1]\n\nb", Notes: []string{"Sheet 3 has no text."}},
		" costs": {Markdown: "[Sheet 1: Costs]\n\na", Notes: []string{"Sheet 1 of 3.", `The sheets are 1 "Costs", 2 "1", 3 "Notes".`}}, //nolint:gocritic // The space is what people type.
	} {
		excerpt, err := read(t.Context(), book, anyFile(0), Selection{Pages: pages})
		require.NoError(t, err)
		assert.Equal(t, want, excerpt)
	}
	for pages, want := range map[string]string{"1": "Sheet 2 of", "2-": "Sheets 2-3 of", "3, 1,1": "Sheets 1,3 of", "2-99": "Sheets 2-3 of"} {
		excerpt, err := read(t.Context(), book, anyFile(0), Selection{Pages: pages})
		require.NoError(t, err)
		assert.Contains(t, excerpt.Notes[0], want)
	}
	for selection, want := range map[Selection]string{
		{Pages: "4"}: "has only 3 sheets", {Pages: "0"}: "has no sheet", {Pages: "3-2"}: "has no sheet", {Pages: "Sales"}: `its sheets are 1 "Costs"`,
		{Cursor: "x"}: "no such cursor", {Cursor: kit.Cursor(position{Pages: "1", Offset: -1})}: "no such cursor",
	} {
		_, err := read(t.Context(), book, anyFile(0), selection)
		assert.ErrorContains(t, err, want)
	}
}

func TestCursorsGiveEveryCharacterOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const letters = "xé語😀"
		parts := rapid.SliceOfN(rapid.StringOf(rapid.SampledFrom([]rune(letters+" \n"))), 1, 5).Draw(t, "parts")
		length := rapid.IntRange(1, 60).Draw(t, "length")
		var pieces []string
		for selection := (Selection{}); ; {
			excerpt, err := read(t.Context(), texts(nil, parts...), anyFile(length), selection)
			require.NoError(t, err)
			require.True(t, utf8.ValidString(excerpt.Markdown))
			pieces = append(pieces, excerpt.Markdown)
			if excerpt.NextCursor == "" {
				break
			}
			require.NotEqual(t, selection.Cursor, excerpt.NextCursor)
			selection.Cursor = excerpt.NextCursor
		}
		all := strings.Join(pieces, "")
		onlyLetters := func(r rune) rune {
			if strings.ContainsRune(letters, r) {
				return r
			}
			return -1
		}
		assert.Equal(t, strings.Map(onlyLetters, strings.Join(parts, "")), strings.Map(onlyLetters, all))
	})
}

func TestAnEndlessTableStopsAndGoesOnUnderItsHeader(t *testing.T) {
	endless := sheets(1, nil, func(_ format.File, _ int, out io.Writer) error {
		table := format.NewTable(out, 2)
		err := table.Row([]string{"a|b", "c\r\nd"})
		for i := 1; err == nil; i++ {
			err = table.Row([]string{fmt.Sprint(i)})
		}
		return err
	})
	const header = "| a\\|b | c<br>d |\n| --- | --- |\n"
	first, err := read(t.Context(), endless, anyFile(55), Selection{})
	require.NoError(t, err)
	assert.Equal(t, header+"| 1 |  |\n| 2 |  |", first.Markdown)
	second, err := read(t.Context(), endless, anyFile(10), Selection{Cursor: first.NextCursor})
	require.NoError(t, err)
	assert.Equal(t, header+"| 3 |  |", second.Markdown)
}

func TestALimitEndsTheExcerptBeforeItRefuses(t *testing.T) {
	heavy := sheets(2, nil, func(file format.File, part int, out io.Writer) error {
		_ = file.Budget.Hold(part * 2 * format.MaxMemory)
		_, err := io.WriteString(out, "text")
		return err
	})
	first, err := read(t.Context(), heavy, anyFile(0), Selection{})
	require.NoError(t, err)
	assert.Equal(t, "[Sheet 1]\n\ntext", first.Markdown)
	_, err = read(t.Context(), heavy, anyFile(0), Selection{Cursor: first.NextCursor})
	assert.ErrorContains(t, err, "128 MiB of memory")
}

func TestTimeRunsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := sheets(1, nil, func(format.File, int, io.Writer) error {
			time.Sleep(format.MaxTime + time.Second)
			return nil
		})
		_, err := read(t.Context(), slow, anyFile(0), Selection{})
		assert.ErrorContains(t, err, "more than 30 seconds")
	})
}

type brokenStorage struct{}

func (brokenStorage) ReadAt([]byte, int64) (int, error) { return 0, errors.New("disk gone") }

func TestFailuresAreBlamedRightly(t *testing.T) {
	panics := sheets(1, nil, func(format.File, int, io.Writer) error { panic("bad index") })
	_, err := read(t.Context(), panics, anyFile(0), Selection{})
	assert.ErrorIs(t, err, format.ErrDamaged)
	_, err = read(t.Context(), panics, File{Data: brokenStorage{}, Size: 1}, Selection{})
	assert.EqualError(t, err, "could not be read: disk gone")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = read(cancelled, panics, anyFile(0), Selection{})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestShowLeavesOtherFilesAsTheyWere(t *testing.T) {
	for content, want := range map[string]string{
		"plain text":                          "plain text",
		"\x00\x01":                            "[The file is neither text nor a picture, and is not shown: save it.]",
		"GIF89a" + strings.Repeat("x", 6<<20): "[The file is over 5 MiB and is not shown: save it.]",
	} {
		result, err := Show(t.Context(), kit.Download{Body: io.NopCloser(strings.NewReader(content))}, Selection{}, "save it")
		require.NoError(t, err)
		assert.Equal(t, want, *result.Content[0].Text)
	}
	_, err := Show(t.Context(), kit.Download{Body: io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF))}, Selection{}, "")
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}
