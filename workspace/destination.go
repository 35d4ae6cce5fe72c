package workspace

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/workspace/cluster"
	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// destinationRows are sealed with their organization's key, or with the installation's.
const destinationRows sealedTable = "audit_destinations"

// maxDestinations is how many an organization can have, and how many the installation can.
const maxDestinations = 10

// Destination is a collector that audit records are delivered to, and its place in the log.
type Destination struct {
	// ID is "" until it is saved.
	ID string
	// Org is whose records it gets. With the zero value it is the installation's, and gets every record.
	Org       Organization
	Name      string
	Revision  int64
	CreatedAt time.Time
	// Backfill, at the moment that it is turned on, moves the destination to the start of the log.
	Backfill bool
	Collector
	DeliveryStatus

	cursor string
}

// DeliveryStatus is what came of delivering to a destination.
type DeliveryStatus struct {
	DeliveredAt  time.Time `json:"delivered_at,omitzero" doc:"When the collector last took records."`
	Problem      string    `json:"problem,omitzero" doc:"Why the last try failed, if it did."`
	FailingSince time.Time `json:"failing_since,omitzero"`
	Missed       int64     `json:"missed,omitzero" doc:"How many records retention removed before it got them, since it was last saved."`
}

// Check refuses a destination that cannot be saved.
func (d Destination) Check() error {
	if err := CheckName("destination", d.Name); err != nil {
		return InField("name", err)
	}
	return d.Collector.Check()
}

func (d Destination) place() AuditPlace {
	return AuditPlace{AuditSource{Org: d.Org.Name, All: d.Org.ID == ""}, d.cursor}
}

// keyOwner is whose key seals the destination.
func (d Destination) keyOwner() string { return cmp.Or(d.Org.ID, installation) }

// DestinationStore holds the destinations of the audit log. In its methods, the zero Organization stands for the installation.
type DestinationStore struct {
	db    *database
	audit *AuditStore
}

// List lists an organization's destinations by name.
func (s *DestinationStore) List(ctx context.Context, org Organization) ([]Destination, error) {
	return s.read(ctx, `coalesce(d.org_id, '') = $1`, org.ID)
}

// All lists the destinations of the installation and of every organization.
func (s *DestinationStore) All(ctx context.Context) ([]Destination, error) {
	return s.read(ctx, `1 = 1`)
}

// Find finds a destination by name.
func (s *DestinationStore) Find(ctx context.Context, org Organization, name string) (Destination, error) {
	found, err := s.read(ctx, `coalesce(d.org_id, '') = $1 AND lower(d.name) = lower($2)`, org.ID, name)
	return db.First(found, err, noDestination(name))
}

func noDestination(name string) error { return notFound("audit destination", name) }

func (s *DestinationStore) read(ctx context.Context, where string, args ...any) ([]Destination, error) {
	s.db.keys.rotation.RLock()
	defer s.db.keys.rotation.RUnlock()
	t := s.db.read(ctx)
	var sealed [][]byte
	columns := func(d *Destination) []any {
		keep := db.ScanFunc(func(column any) error {
			value, _ := column.([]byte)
			sealed = append(sealed, slices.Clone(value))
			return nil
		})
		return []any{
			&d.ID, &d.Org.ID, &d.Org.Name, db.InMicros(&d.Org.CreatedAt), &d.Name, &d.Revision, &d.Backfill, db.InMicros(&d.CreatedAt), keep,
			&d.cursor, db.InMicros(&d.DeliveredAt), &d.Problem, db.InMicros(&d.FailingSince), &d.Missed,
		}
	}
	found, err := db.All(t, columns, `SELECT d.id, coalesce(o.id, ''), coalesce(o.name, ''), coalesce(o.created_at, 0), d.name, d.revision, d.backfill, d.created_at, d.sealed,
		d.place, d.delivered_at, d.problem, d.failing_since, d.missed
		FROM audit_destinations d LEFT JOIN organizations o ON o.id = d.org_id WHERE `+where+` ORDER BY 3, lower(d.name)`, args...)
	if err != nil {
		return nil, err
	}
	// The rows are opened afterwards, since finding an organization's key may take a query.
	for i := range found {
		d := &found[i]
		opener, err := s.db.sealer(t, d.keyOwner())
		if err != nil {
			return nil, err
		}
		if err := opener.opened(destinationRows, &d.ID, &d.Collector).Scan(sealed[i]); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Save adds a destination at the end of the log, or changes one that was read before. That keeps its place, and is tried again at once.
func (s *DestinationStore) Save(ctx context.Context, d Destination) error {
	if err := d.Check(); err != nil {
		return err
	}
	start, err := s.startOf(ctx, d)
	if err != nil {
		return err
	}
	return s.db.changeSealed(ctx, d.keyOwner(), func(t sealer, change *cluster.Change) error {
		change.Destinations = true
		if d.ID == "" {
			return insertDestination(t, d, start)
		}
		return t.Must(Refuse(ErrConflict, "someone changed or removed the destination %q meanwhile; try again", d.Name),
			`UPDATE audit_destinations SET revision = revision + 1, sealed = $3, backfill = $4,
			place = CASE WHEN $4 AND NOT backfill THEN $5 ELSE place END,
			caught_up_to = 0, checkpoint_to = 0, checkpoint_at = 0, holder = '', problem = '', failing_since = 0, retry_at = 0, missed = 0
			WHERE id = $1 AND revision = $2`, d.ID, d.Revision, t.seal(destinationRows, d.ID, d.Collector), d.Backfill, start)
	})
}

// startOf returns the cursor that a destination would start at now.
func (s *DestinationStore) startOf(ctx context.Context, d Destination) (string, error) {
	if d.Backfill {
		return s.audit.Since(ctx, d.place().AuditSource, d.Org.CreatedAt)
	}
	return s.audit.End(ctx, d.place().AuditSource)
}

func insertDestination(t sealer, d Destination, cursor string) error {
	others, err := db.All(t.Tx, db.Single[string], `SELECT id FROM audit_destinations WHERE coalesce(org_id, '') = $1`, d.Org.ID)
	if err != nil {
		return err
	}
	if len(others) >= maxDestinations {
		return Invalid("there can be at most %d destinations; `patchbay audit destination remove` makes room", maxDestinations)
	}
	id := crypto.NewID("dest")
	return t.Must(InField("name", taken("destination", d.Name)),
		`INSERT INTO audit_destinations (id, org_id, name, revision, backfill, created_at, sealed, place)
		VALUES ($1, nullif($2, ''), $3, 1, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
		id, d.Org.ID, d.Name, d.Backfill, db.Micros(db.Now()), t.seal(destinationRows, id, d.Collector), cursor)
}

// Remove deletes a destination. Retention no longer spares what it has not got.
func (s *DestinationStore) Remove(ctx context.Context, org Organization, name string) error {
	return s.db.change(ctx, func(t db.Tx, change *cluster.Change) error {
		change.Destinations = true
		return t.Must(noDestination(name), `DELETE FROM audit_destinations WHERE coalesce(org_id, '') = $1 AND lower(name) = lower($2)`, org.ID, name)
	})
}
