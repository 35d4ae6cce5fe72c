package workspace

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// checkpointEvery is the least time between two deliveries of checkpoints to a destination.
const checkpointEvery = 5 * time.Minute

// checkpointsDue is true of a destination d that is owed checkpoints, and that last got some before the time $2.
const checkpointsDue = `d.checkpoint_to <> d.caught_up_to AND d.checkpoint_at <= $2`

// OrgCheckpoint is a checkpoint of one organization's chain, or with no Org of the installation's own.
type OrgCheckpoint struct {
	Org string
	AuditCheckpoint
}

// DeliverCheckpoints gives send one for each chain that has grown since the destination last got any, if it is time for that.
// They are signed one by one, since a checkpoint of many chains would be too long for a syslog message.
func (t *DeliveryTurn) DeliverCheckpoints(ctx context.Context, send func([]OrgCheckpoint) error) error {
	read := t.store.db.read(ctx)
	now := db.Now()
	due, err := db.All(read, db.Single[int64], `SELECT d.checkpoint_to FROM audit_destinations d WHERE d.id = $1 AND `+checkpointsDue,
		t.ID, db.Micros(now.Add(-checkpointEvery)))
	if err != nil || len(due) == 0 {
		return err
	}
	where := t.place().where()
	where.And(true, "org <> $%d", allChains)
	where.And(true, "end_position > $%d", due[0])
	grown, err := db.All(read, db.Single[string], `SELECT org FROM audit_heads WHERE `+where.String()+` ORDER BY org`, where.Args...)
	if err != nil {
		return err
	}
	var checkpoints []OrgCheckpoint
	for _, org := range grown {
		signed, err := t.store.audit.Checkpoint(ctx, AuditSource{Org: org})
		if errors.Is(err, ErrConflict) { // A damaged chain must not hold up the others.
			slog.Error("cannot deliver a checkpoint", "org", org, "error", err)
			continue
		}
		if err != nil {
			return err
		}
		checkpoints = append(checkpoints, OrgCheckpoint{org, signed})
	}
	if err := send(checkpoints); err != nil {
		return err
	}
	return t.update(ctx, `checkpoint_to = caught_up_to, checkpoint_at = $4, problem = '', failing_since = 0`, db.Micros(now))
}
