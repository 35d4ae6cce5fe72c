package workspace

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// ErrTurnOver means that a destination is another replica's to deliver to, or was changed or removed.
var ErrTurnOver = Refuse(ErrConflict, "the destination was changed meanwhile")

// DestinationMark says of a destination what can be told without opening it.
type DestinationMark struct {
	ID       string
	Revision int64
	// Due says that it has records or checkpoints to get, that it is not waiting for a retry, and that no other replica is delivering to it.
	Due    bool
	holder string
}

// Marks returns one for every destination.
func (s *DestinationStore) Marks(ctx context.Context) ([]DestinationMark, error) {
	t := s.db.read(ctx)
	now := db.Now()
	marks, err := db.All(t, func(m *DestinationMark) []any { return []any{&m.ID, &m.Revision, &m.holder, &m.Due} },
		`SELECT d.id, d.revision, d.holder, d.retry_at <= $1 AND (coalesce(h.end_position, 0) <> d.caught_up_to OR `+checkpointsDue+`)
		FROM audit_destinations d LEFT JOIN organizations o ON o.id = d.org_id LEFT JOIN audit_heads h ON h.org = coalesce(o.name, $3)`,
		db.Micros(now), db.Micros(now.Add(-checkpointEvery)), allChains)
	if err != nil || !slices.ContainsFunc(marks, func(m DestinationMark) bool { return m.holder != "" }) {
		return marks, err
	}
	others, err := s.db.cluster.MaybeAlive(t)
	for i, m := range marks {
		marks[i].Due = m.Due && !slices.Contains(others, m.holder)
	}
	return marks, err
}

// DeliveryTurn is one replica's hold on a destination, while it delivers what is pending.
type DeliveryTurn struct {
	Destination
	store *DestinationStore
}

// TakeTurn fails with ErrTurnOver if another replica was quicker. The caller must End the turn.
func (s *DestinationStore) TakeTurn(ctx context.Context, m DestinationMark) (*DeliveryTurn, error) {
	if s.db.cluster.Shared() {
		err := s.db.sql.Direct(ctx).Must(ErrTurnOver, `UPDATE audit_destinations SET holder = $1 WHERE id = $2 AND revision = $3 AND holder = $4 AND retry_at <= $5`,
			s.db.cluster.Self(), m.ID, m.Revision, m.holder, db.Micros(db.Now()))
		if err != nil {
			return nil, err
		}
	}
	found, err := s.read(ctx, `d.id = $1 AND d.revision = $2`, m.ID, m.Revision)
	d, err := db.First(found, err, ErrTurnOver)
	if err != nil {
		return nil, err
	}
	return &DeliveryTurn{d, s}, nil
}

// DeliveryBatch is the next records for a destination.
type DeliveryBatch struct {
	AuditPage
	// logEnd is where the log ended before the page was read.
	logEnd int64
}

// Next returns up to limit of the records that the destination has not got.
func (t *DeliveryTurn) Next(ctx context.Context, limit int) (DeliveryBatch, error) {
	head, err := headOf(t.store.db.read(ctx), t.place().headName())
	if err != nil {
		return DeliveryBatch{}, err
	}
	page, err := t.store.audit.After(ctx, t.place(), limit)
	return DeliveryBatch{page, head.end.position}, err
}

// Delivered moves the destination past a batch that its collector has taken.
func (t *DeliveryTurn) Delivered(ctx context.Context, batch DeliveryBatch) error {
	caughtUpTo := batch.logEnd
	if batch.More {
		caughtUpTo = 0
	}
	status := t.DeliveryStatus
	if len(batch.Records) > 0 {
		status = DeliveryStatus{DeliveredAt: db.Now(), Missed: t.Missed}
	}
	err := t.update(ctx, `place = $4, caught_up_to = $5, delivered_at = $6, problem = $7, failing_since = $8`,
		batch.Cursor, caughtUpTo, db.Micros(status.DeliveredAt), status.Problem, db.Micros(status.FailingSince))
	if err != nil {
		return err
	}
	t.cursor = batch.Cursor
	t.DeliveryStatus = status
	return nil
}

// Failed notes why the collector did not take a batch, and how long every replica is to leave it alone.
func (t *DeliveryTurn) Failed(ctx context.Context, problem string, wait time.Duration) error {
	now := db.Now()
	since := cmp.Or(t.FailingSince, now)
	return t.update(ctx, `problem = $4, failing_since = $5, retry_at = $6`, Sanitize(problem), db.Micros(since), db.Micros(now.Add(wait)))
}

// update sets columns, unless the destination was changed or moved since the turn last saw it. Their values are numbered from 4.
func (t *DeliveryTurn) update(ctx context.Context, set string, values ...any) error {
	return t.store.db.sql.Transact(ctx, db.Unlocked, func(tx db.Tx) error {
		return tx.Must(ErrTurnOver, `UPDATE audit_destinations SET `+set+` WHERE id = $1 AND revision = $2 AND place = $3`,
			append([]any{t.ID, t.Revision, t.cursor}, values...)...)
	})
}

// End lets any replica take the next turn.
func (t *DeliveryTurn) End(ctx context.Context) error {
	replicas := t.store.db.cluster
	if !replicas.Shared() {
		return nil
	}
	// A replica that is stopping ends its turn too, but does not wait long for that.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	return t.store.db.sql.Direct(ctx).Exec(`UPDATE audit_destinations SET holder = '' WHERE id = $1 AND holder = $2`, t.ID, replicas.Self())
}
