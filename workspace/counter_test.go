package workspace

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACountIsStoredWithoutWaitingForTheEnd(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	f, counter := newFixture(t, dir), Counter{Name: "once", Limit: 1, Until: time.Now().Add(time.Hour)}
	require.NoError(t, f.Throttle(ctx, "tries", counter))
	require.Eventually(t, func() bool {
		rows, _ := all(f.read(ctx), single[string], `SELECT name FROM counters`)
		return len(rows) > 0
	}, time.Minute, 100*time.Millisecond)
	assert.ErrorIs(t, newFixture(t, dir).Throttle(ctx, "tries", counter), ErrLimit)
}
