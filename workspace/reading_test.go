package workspace

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (f fixture) sourcesRead(reader Reader) (sources []string) {
	readings, err := f.Readings.Of(f.t.Context(), reader)
	require.NoError(f.t, err)
	for _, r := range readings {
		sources = append(sources, r.Source)
	}
	return sources
}

func TestAReadingBelongsToItsReaderAndItsRun(t *testing.T) {
	f := newFixture(t, t.TempDir())
	w := f.defaultWorkspace()
	key, inRun, webhook := Reader{w, "key_1", ""}, Reader{w, "key_1", "run_1"}, Reader{w, "", "run_2"}
	add := func(reader Reader, source string, life time.Duration) {
		require.NoError(t, f.Readings.Add(t.Context(), reader, Reading{Source: source, Outside: true}, life))
	}
	add(key, "first", time.Hour)
	add(inRun, "second", time.Hour)
	add(inRun, "expired", -time.Second)
	add(key, "first", time.Hour)
	add(webhook, "request", time.Hour)

	assert.Equal(t, []string{"first", "second"}, f.sourcesRead(key), "reading the same again keeps its place")
	assert.Equal(t, []string{"first", "second", "expired"}, f.sourcesRead(inRun))
	assert.Equal(t, []string{"request"}, f.sourcesRead(webhook))
	assert.Empty(t, f.sourcesRead(Reader{w, "", "run_3"}))
	assert.Empty(t, f.sourcesRead(Reader{w, "key_2", ""}))

	require.NoError(t, f.Readings.Forget(t.Context(), w, "key_1"))
	assert.Equal(t, 1, f.rows(readingRows))
}

func TestPastItsLimitAReaderIsKnownToHaveReadSomething(t *testing.T) {
	f := newFixture(t, t.TempDir())
	reader := Reader{Workspace: f.defaultWorkspace(), Actor: "key_1"}
	for _, r := range []Reading{
		{Source: "small", Outside: true},
		{Source: "own", Listed: []string{strings.Repeat("a", maxReadings)}},
		{Source: "large", Outside: true, Prose: strings.Repeat("a", maxReadings)},
	} {
		require.NoError(t, f.Readings.Add(t.Context(), reader, r, time.Hour))
	}
	readings, err := f.Readings.Of(t.Context(), reader)
	require.NoError(t, err)
	require.Len(t, readings, 2)
	assert.Equal(t, Reading{Source: "large", At: readings[1].At, Outside: true, Overflow: true}, readings[1])
}
