// Package google is the connector for Google Workspace: Sheets, Gmail, Calendar and Drive.
package google

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type connector struct {
	Services []string `json:"services" enum:"sheets,gmail,calendar,drive" default:"sheets\ngmail\ncalendar\ndrive" doc:"The services to use. Only their tools are offered and their scopes asked for."`
	Key      string   `json:"service_account_key,omitzero" secret:"true" doc:"A service account's JSON key, in place of signing in."`
	Subject  string   `json:"subject,omitzero" doc:"The address of the user that the service account acts as, by domain-wide delegation."`
	Token    string   `json:"token,omitzero" secret:"true" doc:"A ready access token, in place of signing in. It is not refreshed."`
	BaseURL  string   `json:"base_url,omitzero" doc:"One address to use in place of Google's API hosts."`
	AuthURL  string   `json:"auth_url" default:"https://accounts.google.com/o/oauth2/v2/auth" doc:"Where a person gives consent."`
	TokenURL string   `json:"token_url" default:"https://oauth2.googleapis.com/token" doc:"Where tokens are issued. A key's own token_uri is ignored."`

	// account is nil without a service account's key.
	account                              *serviceAccount
	sheets, gmail, calendar, drive, docs *rest.Client
}

// Plugin defines the connector.
func Plugin() *sdk.Plugin {
	consent := sdk.OAuth{
		AuthURL: "{auth_url}", TokenURL: "{token_url}", OnlyIf: map[string]string{},
		// Google issues a refresh token only for offline access, and only when it shows the consent page.
		AuthParams: map[string]string{"access_type": "offline", "prompt": "consent"},
	}
	for _, service := range []string{"sheets", "gmail", "calendar", "drive"} {
		for _, scope := range scopesOf(service) {
			consent.Scopes = append(consent.Scopes, scope)
			consent.OnlyIf[scope] = "services=" + service
		}
	}
	return sdk.New("google-workspace", "Works with Google Sheets, Gmail, Calendar and Drive, shared drives included.",
		slices.Concat([]sdk.Feature[connector]{
			sdk.OwnData[connector]("sheets_create", "sheets_add_tab", "sheets_append", "sheets_write", "sheets_clear", "calendar_free_busy", "calendar_create_event", "drive_create_folder", "drive_upload", "gmail_list_labels", "gmail_create_label"),
			sdk.UsesNetwork[connector](), sdk.UsesFiles[connector](), sdk.UsesOAuth[connector](consent),
			sdk.OnOpen((*connector).open), sdk.OnCheck((*connector).check), sdk.Offers((*connector).offers),
		}, sheetsTools(), gmailTools(), calendarTools(), driveTools())...)
}

func scopesOf(service string) []string {
	const prefix = "https://www.googleapis.com/auth/"
	return map[string][]string{
		"sheets":   {prefix + "spreadsheets"},
		"gmail":    {prefix + "gmail.modify"},
		"calendar": {prefix + "calendar.events", prefix + "calendar.readonly"},
		// The scope drive.file would hide every file that the connector did not make.
		// The Docs API accepts this scope too, so editing a Doc needs no other.
		"drive": {prefix + "drive"},
	}[service]
}

func (c *connector) offers(tool string) bool {
	service, _, _ := strings.Cut(tool, "_")
	return slices.Contains(c.Services, service)
}

func (c *connector) open(context.Context) error {
	if len(c.Services) == 0 {
		return errors.New("the setting services is empty: name at least one of sheets, gmail, calendar and drive")
	}
	authorize, err := c.authorizer()
	client := func(name, address string, maxReply int64) (api *rest.Client) {
		if err == nil {
			api, err = rest.New(rest.Service{Name: name, BaseURL: cmp.Or(c.BaseURL, address), Authorize: authorize, Explain: c.explain, MaxReply: maxReply})
		}
		return api
	}
	c.sheets = client("Google Sheets", "https://sheets.googleapis.com", 0)
	c.gmail = client("Gmail", "https://gmail.googleapis.com", maxMailReply)
	c.calendar = client("Google Calendar", "https://www.googleapis.com", 0)
	c.drive = client("Google Drive", "https://www.googleapis.com", 0)
	c.docs = client("Google Docs", "https://docs.googleapis.com", 0)
	return err
}

// check asks each enabled service, since each has its own scope and its own switch in the Cloud project.
func (c *connector) check(ctx context.Context) error {
	for _, service := range c.Services {
		var err error
		switch service {
		case "sheets":
			// Sheets has nothing to list. It looks for a spreadsheet only after it has accepted the credential.
			_, err = c.spreadsheet(ctx, "patchbay-connection-test")
			if failure := rest.As(err); failure.Kind == rest.NotFound && failure.Code == "NOT_FOUND" {
				err = nil
			}
		case "gmail":
			_, err = c.ownAddress(ctx)
		case "calendar":
			_, _, err = c.openCalendar(ctx, calendarRef{})
		case "drive":
			_, err = rest.Get[struct{}](ctx, c.drive, "/drive/v3/about", rest.Query("fields", "user(emailAddress)"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// everyPage gathers a list that is short enough to be wanted whole.
func everyPage[T any](page func(token string) (items []T, next string, err error)) ([]T, error) {
	all, more, err := kit.Collect(100, page)
	if more {
		return nil, errors.New("the list from Google has over 100 pages: give an ID instead of a name")
	}
	return all, err
}
