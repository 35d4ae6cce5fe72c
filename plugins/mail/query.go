package mail

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

type query struct {
	Query         string `json:"query,omitzero" doc:"Words or \"phrases\" that must all occur."`
	From          string `json:"from,omitzero" doc:"Part of the sender's name or address."`
	To            string `json:"to,omitzero" doc:"Part of any recipient's."`
	Subject       string `json:"subject,omitzero" doc:"Part of the subject."`
	Since         string `json:"since,omitzero" doc:"The earliest date or time; UTC if it has no offset."`
	Until         string `json:"until,omitzero" doc:"The latest; a date counts in full."`
	Unread        *bool  `json:"unread,omitzero" doc:"Only unread mail, or only read."`
	Flagged       *bool  `json:"flagged,omitzero" doc:"Only flagged mail, or only other."`
	HasAttachment *bool  `json:"has_attachment,omitzero" doc:"Only mail with files, or only without."`
	Folder        string `json:"folder,omitzero" doc:"A name, or inbox, sent, drafts, archive, junk or trash. By default all but the last two."`
	Limit         int    `json:"limit" default:"20" min:"1" max:"100" doc:"The most messages."`
	Cursor        string `json:"cursor,omitzero" doc:"The last page's next_cursor."`
}

// filter is a query as the server is asked it, and the rest of it that IMAP cannot express.
type filter struct {
	criteria      imap.SearchCriteria
	since, before time.Time
	hasAttachment *bool
}

var (
	queryTerm = kit.Regexp(`"([^"]+)"|[^\s"]+`)
	// operator matches the syntax of other mail searches, which would silently find nothing here.
	operator = kit.Regexp(`(?i)^(?:from|to|cc|subject|is|has|in|label|after|before|since|newer_than|older_than):|^(?-i:OR|AND)$`)
)

func (q query) filter() (filter, error) {
	f := filter{hasAttachment: q.HasAttachment}
	f.criteria.NotFlag = []imap.Flag{imap.FlagDeleted}
	for _, term := range queryTerm().FindAllStringSubmatch(q.Query, -1) {
		if operator().MatchString(term[0]) {
			return filter{}, fmt.Errorf("query takes no operators such as %q: use the other arguments, or put it in quotes to find that text", kit.Clip(term[0], 100))
		}
		f.criteria.Text = append(f.criteria.Text, cmp.Or(term[1], term[0]))
	}
	if q.From != "" {
		f.criteria.Header = append(f.criteria.Header, inField("From", q.From).Header...)
	}
	if q.Subject != "" {
		f.criteria.Header = append(f.criteria.Header, inField("Subject", q.Subject).Header...)
	}
	if q.To != "" {
		f.criteria.Or = anyOf([]imap.SearchCriteria{inField("To", q.To), inField("Cc", q.To), inField("Bcc", q.To)}).Or
	}
	if q.Unread != nil {
		f.requireFlag(imap.FlagSeen, !*q.Unread)
	}
	if q.Flagged != nil {
		f.requireFlag(imap.FlagFlagged, *q.Flagged)
	}
	err := f.requirePeriod(q.Since, q.Until)
	return f, err
}

func (f *filter) requireFlag(flag imap.Flag, isSet bool) {
	if isSet {
		f.criteria.Flag = append(f.criteria.Flag, flag)
	} else {
		f.criteria.NotFlag = append(f.criteria.NotFlag, flag)
	}
}

// requirePeriod asks for a day more at each end, since a server compares whole days in a zone of its own.
func (f *filter) requirePeriod(since, until string) (err error) {
	if since != "" {
		f.since, err = kit.Time(since, time.UTC)
		if err != nil {
			return fmt.Errorf("since: %w", err)
		}
		f.criteria.Since = f.since.UTC().AddDate(0, 0, -1)
	}
	if until != "" {
		end, isDate, err := kit.End(until, time.UTC)
		if err != nil {
			return fmt.Errorf("until: %w", err)
		}
		if !isDate {
			end = end.Add(time.Nanosecond)
		}
		f.before = end
		f.criteria.Before = end.UTC().AddDate(0, 0, 2)
	}
	return nil
}

// keeps applies what the server could not.
func (f filter) keeps(m stored) bool {
	if m.received.Before(f.since) || !f.before.IsZero() && !m.received.Before(f.before) {
		return false
	}
	return f.hasAttachment == nil || *f.hasAttachment == (len(m.Attachments()) > 0)
}

func inField(name, text string) imap.SearchCriteria {
	return imap.SearchCriteria{Header: []imap.SearchCriteriaHeaderField{{Key: name, Value: strings.TrimSpace(text)}}}
}

// anyOf joins choices in a balanced tree, since IMAP's OR takes two and servers limit its depth.
func anyOf(choices []imap.SearchCriteria) imap.SearchCriteria {
	if len(choices) == 1 {
		return choices[0]
	}
	half := len(choices) / 2
	return imap.SearchCriteria{Or: [][2]imap.SearchCriteria{{anyOf(choices[:half]), anyOf(choices[half:])}}}
}
