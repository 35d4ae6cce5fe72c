package google

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

func calendarTools() []sdk.Feature[connector] {
	return []sdk.Feature[connector]{
		sdk.ReadTool("calendar_list_calendars", "List the user's calendars.", (*connector).listCalendars),
		sdk.ReadTool("calendar_list_events", "List or search events by start, with each occurrence of a series.", (*connector).listEvents),
		sdk.ReadTool("calendar_free_busy", "Get when people or calendars are busy, and the slots in which all are free.", (*connector).freeBusy),
		sdk.WriteTool("calendar_create_event", "Create an event and invite people.", (*connector).createEvent),
		sdk.WriteTool("calendar_respond", "Answer an invitation to an event, or by series_id to a whole series.", (*connector).respond),
		sdk.DestructiveTool("calendar_update_event", "Change the given parts of an event. A new start alone keeps its length.", (*connector).updateEvent),
		sdk.DestructiveTool("calendar_delete_event", "Delete an event, one occurrence, or by series_id a whole series.", (*connector).deleteEvent),
	}
}

const calendarAPI = "/calendar/v3"

type apiCalendar struct {
	ID       string `json:"id"`
	Title    string `json:"summary"`
	OwnTitle string `json:"summaryOverride"`
	TimeZone string `json:"timeZone"`
	Access   string `json:"accessRole"`
	Primary  bool   `json:"primary"`
}

type calendar struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	TimeZone string `json:"time_zone,omitzero"`
	Access   string `json:"access"`
	Primary  bool   `json:"primary,omitzero"`
}

func (c *connector) calendars(ctx context.Context) ([]calendar, error) {
	return everyPage(func(token string) (list []calendar, next string, err error) {
		page, err := rest.Get[struct {
			Items []apiCalendar `json:"items"`
			Next  string        `json:"nextPageToken"`
		}](ctx, c.calendar, calendarAPI+"/users/me/calendarList", rest.Query("maxResults", "250", "showHidden", "true", "pageToken", token))
		for _, item := range page.Items {
			list = append(list, calendar{item.ID, cmp.Or(item.OwnTitle, item.Title), item.TimeZone, item.Access, item.Primary})
		}
		return list, page.Next, err
	})
}

func (c *connector) listCalendars(ctx context.Context, _ struct{}) (sdk.Result, error) {
	list, err := c.calendars(ctx)
	return kit.Result(map[string][]calendar{"calendars": list}, err)
}

// calendarID looks a name up. An address needs no look-up, and need not be in the user's list.
func (c *connector) calendarID(ctx context.Context, ref string) (string, error) {
	ref = strings.TrimSpace(ref)
	if ref == "" || strings.EqualFold(ref, "primary") {
		return "primary", nil
	}
	if strings.Contains(ref, "@") && !strings.Contains(ref, " ") {
		return ref, nil
	}
	list, err := c.calendars(ctx)
	if err != nil {
		return "", err
	}
	found, err := kit.Pick("calendar", ref, list, func(c calendar) kit.Names { return kit.Names{ID: c.ID, Name: c.Name} })
	return found.ID, err
}

type calendarName struct {
	Calendar string `json:"calendar,omitzero" doc:"Its name or ID; by default the user's own."`
}

type calendarRef struct {
	calendarName
	TimeZone string `json:"time_zone,omitzero" doc:"IANA zone of times without an offset; by default the calendar's."`
}

// openCalendar returns a calendar's ID, and the zone in which the call's times are read and shown.
func (c *connector) openCalendar(ctx context.Context, in calendarRef) (id string, zone *time.Location, err error) {
	id, err = c.calendarID(ctx, in.Calendar)
	if err != nil {
		return "", nil, err
	}
	found := apiCalendar{TimeZone: strings.TrimSpace(in.TimeZone)}
	if found.TimeZone == "" {
		found, err = rest.Get[apiCalendar](ctx, c.calendar, rest.Path(calendarAPI+"/calendars/%s", id), nil)
		if err != nil {
			return "", nil, err
		}
	}
	zone, err = kit.Zone(found.TimeZone)
	return id, zone, err
}

type eventQuery struct {
	calendarRef
	From   string `json:"from,omitzero" doc:"A time or date; by default now."`
	To     string `json:"to,omitzero" doc:"A time, or the last date."`
	Query  string `json:"query,omitzero" doc:"Words to find."`
	Limit  int    `json:"limit" default:"25" min:"1" max:"250" doc:"The most events."`
	Cursor string `json:"cursor,omitzero" doc:"The last page's next_cursor."`
}

// eventPosition keeps the start too: a page token holds only for the same query, and "now" moves.
type eventPosition struct{ Token, From string }

type eventPage struct {
	period
	Events []event `json:"events"`
	Next   string  `json:"next_cursor,omitzero"`
}

func (c *connector) listEvents(ctx context.Context, in eventQuery) (sdk.Result, error) {
	position, err := kit.Position[eventPosition](in.Cursor)
	if err != nil {
		return sdk.Result{}, err
	}
	id, zone, err := c.openCalendar(ctx, in.calendarRef)
	if err != nil {
		return sdk.Result{}, err
	}
	asked, err := parseSpan(cmp.Or(position.From, in.From, kit.Stamp(time.Now())), in.To, zone)
	if err != nil {
		return sdk.Result{}, err
	}
	page := eventPage{period: asked.period(zone)}
	found, err := rest.Get[struct {
		Items []apiEvent `json:"items"`
		Next  string     `json:"nextPageToken"`
	}](ctx, c.calendar, rest.Path(calendarAPI+"/calendars/%s/events", id), rest.Query(
		"timeMin", page.From, "timeMax", page.To, "q", in.Query, "singleEvents", "true", "orderBy", "startTime",
		"maxResults", strconv.Itoa(in.Limit), "pageToken", position.Token))
	if err != nil {
		return sdk.Result{}, err
	}
	page.Events = kit.Each(found.Items, func(e apiEvent) event { return e.compact(zone) })
	if found.Next != "" {
		page.Next = kit.Cursor(eventPosition{found.Next, page.From})
	}
	return sdk.JSON(page)
}
