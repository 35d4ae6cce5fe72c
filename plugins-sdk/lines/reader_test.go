package lines_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/lines"
)

// agrees holds the reader to the plain way of splitting the same input.
func agrees(t require.TestingT, input string, limit int, wrap func(io.Reader) io.Reader) {
	reader := lines.NewReader(wrap(strings.NewReader(input)), limit)
	for raw := range strings.Lines(input) {
		if len(strings.TrimSuffix(strings.TrimSuffix(raw, "\n"), "\r")) > limit {
			var long *lines.TooLongError
			_, err := reader.Next()
			require.ErrorAs(t, err, &long)
			require.Nil(t, long.Tail)
			require.Equal(t, raw[:min(256, len(raw))], string(long.Head))
			_, err = reader.Next()
			require.ErrorAs(t, err, &long)
			require.Equal(t, raw[max(0, len(raw)-256):], string(long.Tail))
		} else if want := strings.TrimSpace(strings.TrimPrefix(raw, "\ufeff")); want != "" {
			line, err := reader.Next()
			require.NoError(t, err)
			require.Equal(t, want, string(line))
			clear(line) // the caller owns it
		}
	}
	_, err := reader.Next()
	require.ErrorIs(t, err, io.EOF)
}

func TestReaderSplitsAnyInput(t *testing.T) {
	sizes := rapid.SampledFrom([]int{1, 2, 255, 257, 64<<10 - 1, 64 << 10, 64<<10 + 1, 128 << 10, 200_000})
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{"\n", "\r\n", "\r", " ", "\ufeff", "{}", "é"}),
		rapid.Map(sizes, func(n int) string { return strings.Repeat("0123456", n/7+1)[:n] }),
	)
	rapid.Check(t, func(t *rapid.T) {
		input := strings.Join(rapid.SliceOfN(piece, 0, 12).Draw(t, "pieces"), "")
		wrap := rapid.SampledFrom([]func(io.Reader) io.Reader{iotest.HalfReader, iotest.DataErrReader}).Draw(t, "reads")
		agrees(t, input, sizes.Draw(t, "limit"), wrap)
	})
}

func FuzzReader(f *testing.F) {
	f.Add("\ufeff{}\r\n\n  \ntoo long a line\nlast", uint8(8))
	f.Add("a\r\r\r\n", uint8(2))
	f.Fuzz(func(t *testing.T, input string, limit uint8) { agrees(t, input, int(limit), iotest.OneByteReader) })
}

func TestALongLineIsReportedBeforeItEnds(t *testing.T) {
	for _, filler := range []string{"x", "\r", " "} {
		input := io.MultiReader(strings.NewReader(strings.Repeat(filler, 2<<20)), iotest.ErrReader(errors.New("read too far")))
		_, err := lines.NewReader(input, 1<<20).Next()
		assert.EqualError(t, err, "message is over the limit of 1 MiB", "%q", filler)
	}
}

func TestALineWithNoRoomIsPassedOver(t *testing.T) {
	full := errors.New("full")
	reader := lines.NewReader(strings.NewReader("head"+strings.Repeat("x", 1<<20)+"tail\nnext\n"), 2<<20)
	reader.Grow = func(line []byte, n int) ([]byte, error) {
		if len(line)+n > 200<<10 {
			return line, full
		}
		return slices.Grow(line, n), nil
	}
	var long *lines.TooLongError
	for range 2 {
		_, err := reader.Next()
		require.ErrorAs(t, err, &long)
		assert.Equal(t, full, long.Cause)
	}
	assert.Regexp(t, "^headx+tail\n$", string(long.Head)+string(long.Tail))
	line, err := reader.Next()
	require.NoError(t, err)
	assert.Equal(t, "next", string(line))
}
