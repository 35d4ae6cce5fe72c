package system

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/gateway/audit"
	"github.com/patchbay-mcp/patchbay/gateway/delivery"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Destinations keeps the collectors that the audit log is delivered to. In its
// methods, the zero Organization stands for the installation, whose destinations get every record.
type Destinations struct {
	destinationStore *workspace.DestinationStore
	deliverer        *delivery.Deliverer
	find             *admin.Finder
	auditLog         *audit.Log
}

func newDestinations(p *admin.Parts) *Destinations {
	return &Destinations{destinationStore: p.Store.Destinations, deliverer: p.Deliverer, find: admin.NewFinder(p), auditLog: p.Gateway.Audit}
}

// Destination is a collector that gets audit records, and how far it has come.
type Destination struct {
	Name      string                    `json:"name"`
	Type      workspace.DestinationType `json:"type" enum:"otlp,syslog,webhook"`
	URL       string                    `json:"url" doc:"Without the parts that may hold a key."`
	Headers   []string                  `json:"headers,omitempty" doc:"Their names. The values are never shown."`
	HasSecret bool                      `json:"has_secret,omitzero"`
	Backfill  bool                      `json:"backfill,omitzero"`
	CreatedAt time.Time                 `json:"created_at"`

	Pending    int64 `json:"pending" doc:"How many records it has not got yet."`
	LagSeconds int64 `json:"lag_seconds" doc:"How old the oldest of those is."`
	workspace.DeliveryStatus
}

func describeDestination(d workspace.Backlog) Destination {
	return Destination{
		Name:           d.Name,
		Type:           d.Type,
		URL:            d.Shown(),
		Headers:        slices.Sorted(maps.Keys(d.Headers)),
		HasSecret:      d.Secret != "",
		Backfill:       d.Backfill,
		CreatedAt:      d.CreatedAt,
		Pending:        d.Pending,
		LagSeconds:     int64(d.Lag.Seconds()),
		DeliveryStatus: d.DeliveryStatus,
	}
}

// DestinationSpec describes a destination, or a change to one. What it leaves out stays as it is.
type DestinationSpec struct {
	Type     workspace.DestinationType `json:"type,omitzero" doc:"otlp, syslog or webhook."`
	URL      string                    `json:"url,omitzero" writeOnly:"true" doc:"For syslog, tls://host:port or tcp://host:port. A new address starts with no headers and no secret."`
	Bearer   string                    `json:"bearer,omitzero" writeOnly:"true" doc:"A token for the Authorization header."`
	Headers  map[string]string         `json:"headers,omitempty" writeOnly:"true" doc:"An empty value removes a header."`
	Secret   *string                   `json:"secret,omitzero" writeOnly:"true" doc:"Signs a webhook's requests, as Standard Webhooks does. An empty one removes it."`
	Backfill *bool                     `json:"backfill,omitzero" doc:"Turning it on sends the log from its oldest record. Otherwise a new destination starts with the next."`
	NoCheck  bool                      `json:"no_check,omitzero" doc:"Save it without sending a test event."`
}

// over returns a destination as the spec changes it.
func (spec DestinationSpec) over(d workspace.Destination, actor auth.Actor) workspace.Destination {
	url := crypto.Secret(strings.TrimSpace(spec.URL))
	kind := cmp.Or(spec.Type, d.Type)
	if url != "" && url != d.URL || kind != d.Type {
		// No stored secret goes to a new address. Only the operator may give a private one.
		d.Collector = workspace.Collector{Type: kind, URL: url, Trusted: actor.Operator}
	}
	for name, value := range spec.Headers {
		d.SetHeader(name, value)
	}
	if token := strings.TrimSpace(spec.Bearer); token != "" {
		d.SetHeader("Authorization", "Bearer "+strings.TrimPrefix(token, "Bearer "))
	}
	if spec.Secret != nil {
		d.Secret = crypto.Secret(strings.TrimSpace(*spec.Secret))
	}
	if spec.Backfill != nil {
		d.Backfill = *spec.Backfill
	}
	return d
}

// NewDestination names and describes one to add.
type NewDestination struct {
	Name string `json:"name"`
	DestinationSpec
}

// Tested says whether a collector took a test event.
type Tested struct {
	OK      bool   `json:"ok"`
	Problem string `json:"problem,omitzero"`
}

func (s *Destinations) list(ctx context.Context, org workspace.Organization) ([]Destination, error) {
	stored, err := s.destinationStore.List(ctx, org)
	if err != nil {
		return nil, err
	}
	backlogs, err := s.destinationStore.Backlogs(ctx, stored...)
	return xslices.Map(backlogs, describeDestination), err
}

func (s *Destinations) add(ctx context.Context, org workspace.Organization, in NewDestination) (Destination, error) {
	// It starts at the end of the stored log, which must therefore hold all that came before.
	if err := s.auditLog.Flush(ctx); err != nil {
		return Destination{}, err
	}
	return s.save(ctx, workspace.Destination{Org: org, Name: in.Name}, in.DestinationSpec)
}

func (s *Destinations) change(ctx context.Context, org workspace.Organization, name string, spec DestinationSpec) (Destination, error) {
	stored, err := s.destinationStore.Find(ctx, org, name)
	if err != nil {
		return Destination{}, err
	}
	return s.save(ctx, stored, spec)
}

func (s *Destinations) save(ctx context.Context, before workspace.Destination, spec DestinationSpec) (Destination, error) {
	d := spec.over(before, auth.ActorOf(ctx))
	if err := d.Check(); err != nil {
		return Destination{}, err
	}
	if !spec.NoCheck {
		if err := s.deliverer.Test(ctx, d); err != nil {
			return Destination{}, workspace.InField("url", workspace.Invalid("the test event was not delivered, so nothing was saved (--no-check saves it anyway): %w", err))
		}
	}
	if err := s.destinationStore.Save(ctx, d); err != nil {
		return Destination{}, err
	}
	// The log is not sealed, so it gets the host and not the path.
	admin.ChangeOf(ctx).Compare("collector", cmp.Or(before.Origin(), "none"), d.Origin())
	saved, err := s.destinationStore.Find(ctx, d.Org, d.Name)
	if err != nil {
		return Destination{}, err
	}
	backlogs, err := s.destinationStore.Backlogs(ctx, saved)
	if err != nil {
		return Destination{}, err
	}
	return describeDestination(backlogs[0]), nil
}

// test reports a collector that fails in its result, and not as an error.
func (s *Destinations) test(ctx context.Context, org workspace.Organization, name string) (Tested, error) {
	d, err := s.destinationStore.Find(ctx, org, name)
	if err != nil {
		return Tested{}, err
	}
	if err := s.deliverer.Test(ctx, d); err != nil {
		return Tested{Problem: err.Error()}, nil
	}
	return Tested{OK: true}, nil
}

func (s *Destinations) remove(ctx context.Context, org workspace.Organization, name string) (admin.Done, error) {
	return admin.DoneUnless(s.destinationStore.Remove(ctx, org, name))
}
