package system

import (
	"context"

	"github.com/patchbay-mcp/patchbay/admin"
)

// DestinationClient runs the operations on one organization's destinations or, if it names none, on the installation's.
type DestinationClient struct {
	Client *admin.Client
	In     admin.InOrg
}

// List lists the destinations.
func (c DestinationClient) List(ctx context.Context) ([]Destination, error) {
	if c.In.Org == "" {
		return ListDestinations.Run(ctx, c.Client, admin.None{})
	}
	return ListOrgDestinations.Run(ctx, c.Client, c.In)
}

// Add adds a destination.
func (c DestinationClient) Add(ctx context.Context, name string, spec DestinationSpec) (Destination, error) {
	in := AddDestinationInput{NewDestination{name, spec}}
	if c.In.Org == "" {
		return AddDestination.Run(ctx, c.Client, in)
	}
	return AddOrgDestination.Run(ctx, c.Client, AddOrgDestinationInput{c.In, in})
}

// Change changes a destination, which keeps its place in the log.
func (c DestinationClient) Change(ctx context.Context, name string, spec DestinationSpec) (Destination, error) {
	in := ChangeDestinationInput{OfDestination{name}, spec}
	if c.In.Org == "" {
		return ChangeDestination.Run(ctx, c.Client, in)
	}
	return ChangeOrgDestination.Run(ctx, c.Client, ChangeOrgDestinationInput{c.In, in})
}

// Test sends a destination a test event.
func (c DestinationClient) Test(ctx context.Context, name string) (Tested, error) {
	if c.In.Org == "" {
		return TestDestination.Run(ctx, c.Client, OfDestination{name})
	}
	return TestOrgDestination.Run(ctx, c.Client, OfOrgDestination{c.In, OfDestination{name}})
}

// Remove removes a destination.
func (c DestinationClient) Remove(ctx context.Context, name string) (admin.Done, error) {
	if c.In.Org == "" {
		return RemoveDestination.Run(ctx, c.Client, OfDestination{name})
	}
	return RemoveOrgDestination.Run(ctx, c.Client, OfOrgDestination{c.In, OfDestination{name}})
}
