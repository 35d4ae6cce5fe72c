package googletest

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"
)

// Standup is an event with Ada, on 2 March 2026 from 9:00 to 10:00 in the calendar's zone, Europe/Berlin.
const Standup = "standup"

func (f *Fake) serveCalendar() {
	f.Events = []Object{{
		"id": Standup, "etag": `"1"`, "status": "confirmed", "summary": "Standup", "description": "<b>Daily</b> &amp; short",
		"start":     Object{"dateTime": "2026-03-02T08:00:00Z", "timeZone": "Europe/London"},
		"end":       Object{"dateTime": "2026-03-02T09:00:00Z", "timeZone": "Europe/London"},
		"attendees": []Object{{"email": "ada@example.com", "responseStatus": "accepted", "optional": true}},
	}}
	const api = "/calendar/v3"
	f.handle("GET "+api+"/users/me/calendarList", func(r request) any {
		return page(r, "maxResults", "items", []Object{
			{"id": Me, "summary": Me, "timeZone": "Europe/Berlin", "accessRole": "owner", "primary": true},
			{"id": "team#1@group.calendar.google.com", "summary": "Team", "accessRole": "writer"},
		})
	})
	f.handle("GET "+api+"/calendars/{calendar}", func(request) any { return Object{"timeZone": "Europe/Berlin"} })
	f.handle("GET "+api+"/calendars/{calendar}/events", func(r request) any {
		return page(r, "maxResults", "items", f.between(r.query("timeMin"), r.query("timeMax")))
	})
	f.handle("POST "+api+"/calendars/{calendar}/events", func(r request) any {
		event := Object{"id": f.newID("event"), "status": "confirmed"}
		f.Events = append(f.Events, event)
		return f.patch(event, r)
	})
	f.handle(api+"/calendars/{calendar}/events/{id}", func(r request) any {
		i := slices.IndexFunc(f.Events, func(e Object) bool { return e["id"] == r.PathValue("id") })
		switch {
		case i < 0:
			return notFound()
		case r.Method == http.MethodGet:
			return f.Events[i]
		case r.Method == http.MethodDelete:
			f.Events = slices.Delete(f.Events, i, i+1)
			return nil
		case r.Header.Get("If-Match") != f.Events[i]["etag"]:
			return Error(http.StatusPreconditionFailed, "conditionNotMet", "Precondition Failed")
		}
		return f.patch(f.Events[i], r)
	})
	f.handle("POST "+api+"/freeBusy", func(r request) any {
		asked := decode[struct {
			TimeMin, TimeMax string
			Items            []struct{ ID string }
		}](r)
		calendars := Object{}
		var busy []Object
		for _, e := range f.between(asked.TimeMin, asked.TimeMax) {
			busy = append(busy, Object{"start": moment(e["start"]), "end": moment(e["end"])})
		}
		for _, item := range asked.Items {
			calendars[item.ID] = Object{"errors": []Object{{"reason": "notFound"}}, "busy": []Object{}}
			if item.ID == "primary" || item.ID == "ada@example.com" {
				calendars[item.ID] = Object{"busy": busy}
			}
		}
		return Object{"calendars": calendars}
	})
}

// Invite adds the user to the attendees of Standup.
func (f *Fake) Invite() {
	standup := f.Events[0]
	standup["attendees"] = append(standup["attendees"].([]Object), Object{"email": Me, "self": true, "responseStatus": "needsAction"})
}

// respond takes only the user's own response from a partial list of attendees.
func respond(event Object, given []Object) {
	for _, attendee := range event["attendees"].([]Object) {
		if attendee["self"] == true && attendee["email"] == given[0]["email"] {
			attendee["responseStatus"] = given[0]["responseStatus"]
		}
	}
}

func (f *Fake) patch(event Object, r request) Object {
	change := decode[Object](r)
	if change["attendeesOmitted"] == true {
		respond(event, decode[struct{ Attendees []Object }](r).Attendees)
	} else {
		maps.Copy(event, change)
	}
	event["etag"] = f.newID("etag")
	if event["conferenceData"] != nil && r.query("conferenceDataVersion") == "1" {
		event["hangoutLink"] = "https://meet.google.com/abc-defg-hij"
	}
	return event
}

func (f *Fake) between(from, to string) []Object {
	start, end := moment(Object{"dateTime": from}), moment(Object{"dateTime": cmp.Or(to, "9999-01-01T00:00:00Z")})
	return slices.DeleteFunc(slices.Clone(f.Events), func(e Object) bool { return !moment(e["end"]).After(start) || !moment(e["start"]).Before(end) })
}

// moment panics on a time without an offset, which Calendar refuses.
func moment(value any) time.Time {
	text, _ := value.(Object)["dateTime"].(string)
	if date, allDay := value.(Object)["date"].(string); allDay {
		text = date + "T00:00:00+01:00"
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t.UTC()
}
