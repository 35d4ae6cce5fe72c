// Package wialon is the connector for Wialon Hosting and Wialon Local.
package wialon

import (
	"context"
	"fmt"
	"strings"
	"time"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type connector struct {
	Token         string `json:"token" secret:"true" doc:"An access token of 72 characters."`
	BaseURL       string `json:"base_url" default:"https://hst-api.wialon.com" doc:"The API of the token's data centre (hst-api.wialon.com, .eu, .us or .org), or a Wialon Local site."`
	TimeZone      string `json:"time_zone" default:"UTC" doc:"The zone of results, and of times given without an offset, such as Europe/Berlin."`
	AllowCommands bool   `json:"allow_commands" default:"false" doc:"Offer send_command, which can stop a vehicle's engine."`

	api     *rest.Client
	zone    *time.Location
	session session
	// requests keeps to the number that a session may have under way.
	requests semaphore
	// slot is the session's one message loader and one report, which Wialon will not run together.
	slot semaphore
}

// Plugin defines the Wialon connector.
func Plugin() *sdk.Plugin {
	return sdk.New("wialon", "Track a Wialon fleet: units, sensors, messages, trips, geofences, reports and access rights.",
		sdk.OwnData[connector]("search_items", "list_*", "get_unit", "get_sensor_values", "get_trips", "*_geofence", "check_geofences", "*_access"),
		sdk.UsesNetwork[connector](),
		sdk.UsesFiles[connector](),
		sdk.OnOpen((*connector).open),
		sdk.OnCheck((*connector).check),
		sdk.OnClose((*connector).close),
		sdk.Offers(func(c *connector, tool string) bool { return c.AllowCommands || tool != "send_command" }),

		sdk.ReadTool("search_items", "Find units, unit groups, resources or users, with their IDs.", (*connector).searchItems),
		sdk.ReadTool("list_units", "List units with their last known positions and how old those are.", (*connector).listUnits),
		sdk.ReadTool("get_unit", "Show a unit's last known position and its age, device, counters and custom fields.", (*connector).getUnit),
		sdk.ReadTool("get_sensor_values", "Read a unit's sensors from its last message. A null value is no reading.", (*connector).getSensorValues),
		sdk.ReadTool("get_messages", "List what a unit sent or received, over up to 31 days.", (*connector).getMessages),
		sdk.ReadTool("get_events", "List a unit's registered events, violations, fillings and maintenance, over up to 31 days.", (*connector).getEvents),
		sdk.ReadTool("get_trips", "List a unit's trips over up to 31 days, with their total distance.", (*connector).getTrips),
		sdk.ReadTool("list_geofences", "List geofences.", (*connector).listGeofences),
		sdk.ReadTool("get_geofence", "Show a geofence with its points.", (*connector).getGeofence),
		sdk.ReadTool("check_geofences", "Tell which geofences hold a point, or the last known positions of units.", (*connector).checkGeofences),
		sdk.ReadTool("list_report_templates", "List report templates, and the type of object that each is for.", (*connector).listTemplates),
		sdk.ReadTool("run_report", "Run a report over up to 366 days and read its tables.", (*connector).runReport),
		sdk.ReadTool("get_access", "List the users with rights to an item, or the items that a user has rights to.", (*connector).getAccess),
		sdk.ReadTool("list_commands", "List the commands set up for a unit.", (*connector).listCommands),

		sdk.WriteTool("export_report", "Run a report over up to 366 days and save it as a new file of the workspace.", (*connector).exportReport),
		sdk.WriteTool("create_geofence", "Create a geofence.", (*connector).createGeofence),

		sdk.DestructiveTool("update_geofence", "Change a geofence. What is left out stays.", (*connector).updateGeofence),
		sdk.DestructiveTool("delete_geofence", "Delete a geofence for good.", (*connector).deleteGeofence),
		sdk.DestructiveTool("set_access", "Grant or revoke a user's rights to an item. Other rights stay.", (*connector).setAccess),
		sdk.DestructiveTool("send_command", "Send a command to a real vehicle, which may stop its engine. Success means only that Wialon accepted it.", (*connector).sendCommand),
	)
}

func (c *connector) open(context.Context) (err error) {
	c.zone, err = kit.Zone(c.TimeZone)
	if err != nil {
		return fmt.Errorf(`setting "time_zone": %w`, err)
	}
	c.session.lock = make(semaphore, 1)
	c.requests = make(semaphore, maxRequests)
	c.slot = make(semaphore, 1)
	site := strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(c.BaseURL), "/"), endpoint)
	c.api, err = rest.New(rest.Service{Name: "Wialon", BaseURL: site, Explain: explain})
	return err
}

// check uses a session of its own and ends it, since a user may have only so many.
func (c *connector) check(ctx context.Context) error {
	sid, err := c.login(ctx)
	if err != nil {
		return err
	}
	return c.logout(ctx, sid)
}

func (c *connector) close(ctx context.Context) error {
	if sid := c.session.newest.Load(); sid != nil {
		if err := c.logout(ctx, *sid); !ended(err) {
			return err
		}
	}
	return nil
}

// withLock runs a change that reads a value and writes all of it back, since
// Wialon has no request that is additive or conditional.
func (c *connector) withLock(ctx context.Context, change func() error) error {
	unlock, err := sdk.Lock(ctx, c.api.BaseURL())
	if err != nil {
		return err
	}
	defer unlock()
	return change()
}
