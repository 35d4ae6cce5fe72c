package google

import (
	"context"
	"errors"
	"net/http"
	"slices"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type eventAnswer struct {
	eventRef
	Response string `json:"response" enum:"accepted,declined,tentative" doc:"The answer."`
	calendarRef
	notice
}

// apiAnswer names one attendee. With Partial set, Calendar changes only that attendee's response.
type apiAnswer struct {
	Attendees []apiAttendee `json:"attendees"`
	Partial   bool          `json:"attendeesOmitted"`
}

func (c *connector) respond(ctx context.Context, in eventAnswer) (sdk.Result, error) {
	id, zone, err := c.openCalendar(ctx, in.calendarRef)
	if err != nil {
		return sdk.Result{}, err
	}
	path := rest.Path(calendarAPI+"/calendars/%s/events/%s", id, in.Event)
	return repeatOnConflict(func() (sdk.Result, error) {
		answered, err := c.answerEvent(ctx, path, in)
		return kit.Result(answered.compact(zone), err)
	})
}

// answerEvent writes only if the event is as it read it, so that a guest who was just taken off is not put back.
func (c *connector) answerEvent(ctx context.Context, path string, in eventAnswer) (apiEvent, error) {
	old, err := rest.Get[apiEvent](ctx, c.calendar, path, nil)
	if err != nil {
		return apiEvent{}, err
	}
	if old.Status == "cancelled" {
		return apiEvent{}, errors.New("the event was cancelled, so there is no invitation to answer")
	}
	own := slices.IndexFunc(old.Attendees, func(a apiAttendee) bool { return a.Self })
	if own < 0 {
		return apiEvent{}, errors.New("this calendar is not among the event's attendees, so there is no invitation to answer: name the calendar that was invited")
	}
	answer := apiAnswer{Attendees: []apiAttendee{{Email: old.Attendees[own].Email, Response: in.Response}}, Partial: true}
	return rest.Call[apiEvent](ctx, c.calendar, rest.Request{
		Method: http.MethodPatch, Path: path, Query: in.query(), Header: http.Header{"If-Match": {old.ETag}}, JSON: answer,
	})
}
