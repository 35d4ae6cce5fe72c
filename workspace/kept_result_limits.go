package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/xslices"
	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// resultUse is how much is kept, or may be.
type resultUse struct {
	results, bytes int64
}

func (u resultUse) exceeds(limit resultUse) bool {
	return u.results > limit.results || u.bytes > limit.bytes
}

// makeWay deletes results other than the newest until the workspace and each of its callers are within their limits.
func (s *ResultStore) makeWay(ctx context.Context, w Workspace, newest string) error {
	for {
		caller, err := s.callerToMakeWay(ctx, w)
		if err != nil || caller == "" {
			return err
		}
		err = s.db.write(ctx, func(t db.Tx) error {
			return t.Must(ErrNotFound, `DELETE FROM kept_results WHERE id =
				(SELECT id FROM kept_results WHERE workspace_id = $1 AND caller = $2 AND id <> $3 ORDER BY expires_at LIMIT 1)`, w.ID, caller, newest)
		})
		if errors.Is(err, ErrNotFound) { // Only the newest is left, or another call is making way.
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// callerToMakeWay returns the caller who has to lose a result, or "". In a full workspace that
// is the one who keeps the most, so that nobody can push out the results of those who keep less.
func (s *ResultStore) callerToMakeWay(ctx context.Context, w Workspace) (string, error) {
	type callerUse struct {
		caller string
		resultUse
	}
	uses, err := db.All(s.db.read(ctx), func(u *callerUse) []any { return []any{&u.caller, &u.results, &u.bytes} },
		`SELECT caller, count(*), CAST(sum(size) AS BIGINT) FROM kept_results WHERE workspace_id = $1 GROUP BY caller`, w.ID)
	if err != nil {
		return "", err
	}
	var all resultUse
	for _, use := range uses {
		if use.exceeds(s.perCaller) {
			return use.caller, nil
		}
		all.results += use.results
		all.bytes += use.bytes
	}
	switch {
	case all.bytes > s.perWorkspace.bytes:
		return slices.MaxFunc(uses, func(a, b callerUse) int { return cmp.Compare(a.bytes, b.bytes) }).caller, nil
	case all.results > s.perWorkspace.results:
		return slices.MaxFunc(uses, func(a, b callerUse) int { return cmp.Compare(a.results, b.results) }).caller, nil
	}
	return "", nil
}

// Release has the results of an agent that has answered expire as a client's do. They
// are not deleted at once, because a crash can still make its run take the last turns again.
func (s *ResultStore) Release(ctx context.Context, ids []string) error {
	expiry := db.Micros(db.Now().Add(ResultLife))
	rows := xslices.Map(ids, func(id string) []any { return []any{id, expiry} })
	return s.db.write(ctx, func(t db.Tx) error { return t.ExecAll(`UPDATE kept_results SET expires_at = $2 WHERE id = $1`, rows) })
}

// Expire deletes the results that are too old at a time.
func (s *ResultStore) Expire(ctx context.Context, at time.Time) error {
	for {
		// A few go at a time, so that other writes need not wait for gigabytes to be deleted.
		err := s.db.write(ctx, func(t db.Tx) error {
			return t.Must(ErrNotFound, `DELETE FROM kept_results WHERE id IN (SELECT id FROM kept_results WHERE expires_at <= $1 LIMIT 16)`, db.Micros(at))
		})
		if errors.Is(err, ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		if ctx.Err() != nil {
			return nil
		}
	}
}
