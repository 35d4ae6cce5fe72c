package workspace

import (
	"context"
	"errors"
	"time"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// captureRowsAtOnce is how many rows one transaction removes, so that it holds up other writes only briefly.
const captureRowsAtOnce = 100

// Workspaces returns the ids of those that have ever had a capture.
func (s *CaptureStore) Workspaces(ctx context.Context) ([]string, error) {
	return db.All(s.db.read(ctx), db.Single[string], `SELECT workspace_id FROM capture_sizes`)
}

// Prune removes a workspace's captures that are past its retention or that of their records, and
// then the oldest until the rest fit its space. It reports whether any had to go for want of space.
func (s *CaptureStore) Prune(ctx context.Context, workspaceID string, ofRecords time.Duration) (crowded bool, _ error) {
	options, _, err := s.workspaces.Options(ctx, Workspace{ID: workspaceID})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	now := time.Now()
	_, err = s.removeOldest(ctx, workspaceID, true, now.Add(-ofRecords), 0)
	if err != nil {
		return false, err
	}
	sizes, err := db.All(s.db.read(ctx), db.Single[uint64], `SELECT size FROM capture_sizes WHERE workspace_id = $1`, workspaceID)
	if len(sizes) == 0 {
		return false, err
	}
	excess := sizes[0] - min(sizes[0], options.Capture.space())
	return s.removeOldest(ctx, workspaceID, false, now.Add(-min(ofRecords, options.Capture.retention())), int64(excess))
}

// agedRow is what decides whether a row of captures is removed.
type agedRow struct {
	id   string
	last time.Time
	size int64
}

// removeOldest removes the rows that end before a time, and further ones until it has removed excess bytes. It reports whether there were further ones.
func (s *CaptureStore) removeOldest(ctx context.Context, workspaceID string, approved bool, before time.Time, excess int64) (further bool, _ error) {
	for {
		oldest, err := db.All(s.db.read(ctx), func(r *agedRow) []any { return []any{&r.id, db.InMicros(&r.last), &r.size} },
			`SELECT id, last_at, size FROM captures WHERE workspace_id = $1 AND approved = $2 ORDER BY last_at LIMIT $3`, workspaceID, approved, captureRowsAtOnce)
		if err != nil {
			return further, err
		}
		var due []agedRow
		for _, row := range oldest {
			expired := row.last.Before(before)
			if !expired && excess <= 0 {
				break
			}
			further = further || !expired
			excess -= row.size
			due = append(due, row)
		}
		if len(due) == 0 {
			return further, nil
		}
		err = s.db.write(ctx, func(t db.Tx) error { return removeCaptureRows(t, workspaceID, approved, due) })
		if err != nil || len(due) < captureRowsAtOnce {
			return further, err
		}
	}
}

func removeCaptureRows(t db.Tx, workspaceID string, approved bool, rows []agedRow) error {
	var freed int64
	for _, row := range rows {
		err := t.Must(ErrNotFound, `DELETE FROM captures WHERE id = $1`, row.id)
		if errors.Is(err, ErrNotFound) { // Another replica has removed it.
			continue
		}
		if err != nil {
			return err
		}
		freed += row.size
	}
	if approved {
		return nil
	}
	return t.Exec(`UPDATE capture_sizes SET size = size - $2 WHERE workspace_id = $1`, workspaceID, freed)
}
