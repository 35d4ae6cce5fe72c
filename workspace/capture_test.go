package workspace

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

func TestCapturesAreStoredOnceAndGoByAgeSpaceAndWorkspace(t *testing.T) {
	f, ctx := newFixture(t, t.TempDir()), t.Context()
	w, err := f.Workspaces.Find(ctx, f.org, Default)
	require.NoError(t, err)
	const day = 24 * time.Hour
	var batch CaptureBatch
	add := func(age time.Duration, approved bool) AuditID {
		value := &CapturedValue{Value: []byte(`"` + strings.Repeat("x", 400<<10) + `"`)}
		call := CapturedCall{AuditJournal(1).RecordAt(time.Now().Add(-age)), f.org.ID, w.ID, approved, Capture{Arguments: value}}
		encoded, err := call.Encode()
		require.NoError(t, err)
		batch.Add(&call, encoded)
		return call.Record
	}
	records := []AuditID{add(100*day, true), add(40*day, true), add(40*day, false), add(3*day, false), add(2*day, false), add(day, false)}
	kept := func() (kept []bool) {
		for _, record := range records {
			found, err := f.Captures.Find(ctx, w, record)
			require.NoError(t, err)
			kept = append(kept, found != nil)
		}
		return kept
	}
	number := func(query string) int64 {
		found, err := db.All(f.DB.Read(ctx), db.Single[int64], query)
		require.NoError(t, err)
		return found[0]
	}
	for range 2 {
		require.NoError(t, f.Captures.Add(ctx, &batch))
	}
	_, err = f.Keyrings.RotateDataKeys(ctx)
	require.NoError(t, err)
	assert.Equal(t, []bool{true, true, false, true, true, true}, kept(), "what has expired is not read, even before it is removed")

	crowded, err := f.Captures.Prune(ctx, w.ID, 90*day)
	require.NoError(t, err)
	assert.False(t, crowded)
	assert.EqualValues(t, 4, number(`SELECT count(*) FROM captures`))

	require.NoError(t, f.Workspaces.SetOptions(ctx, w, Options{Capture: CaptureOptions{Space: 1 << 20}}, 0))
	crowded, err = f.Captures.Prune(ctx, w.ID, 90*day)
	require.NoError(t, err)
	assert.True(t, crowded)
	assert.Equal(t, []bool{false, true, false, false, true, true}, kept())
	assert.Equal(t, number(`SELECT CAST(sum(size) AS BIGINT) FROM captures WHERE NOT approved`), number(`SELECT size FROM capture_sizes`))

	require.NoError(t, f.Workspaces.Remove(ctx, w))
	require.NoError(t, f.Captures.Add(ctx, &batch))
	assert.Zero(t, number(`SELECT count(*) FROM captures`))
}
