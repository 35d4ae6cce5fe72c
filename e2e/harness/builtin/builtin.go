// Package builtin adds every built-in connector to an installation, each with a fake of its service.
package builtin

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/e2e/harness/sshhost"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins/github/githubtest"
	"github.com/patchbay-mcp/patchbay/plugins/google/googletest"
	"github.com/patchbay-mcp/patchbay/plugins/jira/jiratest"
	"github.com/patchbay-mcp/patchbay/plugins/mail/mailtest"
	"github.com/patchbay-mcp/patchbay/plugins/notion/notiontest"
	"github.com/patchbay-mcp/patchbay/plugins/openapi/openapitest"
	"github.com/patchbay-mcp/patchbay/plugins/slack/slacktest"
	"github.com/patchbay-mcp/patchbay/plugins/sql/sqltest"
	"github.com/patchbay-mcp/patchbay/plugins/stocks/stockstest"
	"github.com/patchbay-mcp/patchbay/plugins/telegram/telegramtest"
	"github.com/patchbay-mcp/patchbay/plugins/twilio/twiliotest"
	"github.com/patchbay-mcp/patchbay/plugins/wialon/wialontest"
	"github.com/patchbay-mcp/patchbay/plugins/youtrack/youtracktest"
)

type settings = map[string]string

// AddAll adds a server of each type, named after it, to a workspace, and returns the types.
func AddAll(t testing.TB, p *harness.Installation, workspace string) (kinds []string) {
	all := fakes(t)
	for _, listed := range harness.JSON[[]struct {
		Type string `json:"type"`
	}](p, "catalog") {
		require.Contains(t, all, listed.Type, "the connector needs settings for its fake")
		command := []string{"server", "add", listed.Type, "--type", listed.Type, "-w", workspace}
		for name, value := range all[listed.Type] {
			command = append(command, "--set", name+"="+value)
		}
		p.Run(command...)
		kinds = append(kinds, listed.Type)
	}
	return kinds
}

// fakes starts each connector's fake, and returns the settings that lead to it.
func fakes(t testing.TB) map[string]settings {
	at := func(url, token string) settings { return settings{"base_url": url, "token": token} }
	with := func(base settings, name, value string) settings {
		base[name] = value
		return base
	}
	description := filepath.Join(t.TempDir(), "depot.yaml")
	require.NoError(t, os.WriteFile(description, []byte(openapitest.Description), 0o600))
	return map[string]settings{
		"files":            nil,
		"filesystem":       {"root": filepath.Dir(description)},
		"github":           at(githubtest.Start(t).URL, githubtest.Token),
		"google-workspace": at(googletest.Start(t).URL, googletest.Token),
		"jira":             jiratest.Start(t, jiratest.Cloud).Settings(),
		"mail":             mailtest.Start(t, mailtest.Options{}).Settings(),
		"notion":           at(apitest.Serve(t, notiontest.New()).URL, notiontest.Token),
		"openapi":          with(at(apitest.Serve(t, openapitest.New()).URL, openapitest.Token), "spec_file", description),
		"pdf":              nil,
		"slack":            at(slacktest.Start(t).BaseURL(), slacktest.BotToken),
		"sql":              {"file": sqltest.File(t, sqltest.Shop)},
		"ssh":              sshhost.Start(t).Settings,
		"stocks":           stockstest.Settings(apitest.Serve(t, new(stockstest.Fake))),
		"telegram":         at(telegramtest.Start(t).URL, telegramtest.Token),
		"twilio":           with(at(twiliotest.Start(t).URL, twiliotest.Token), "account_sid", twiliotest.Account),
		"web":              {"allowed_sites": "127.0.0.1"},
		"wialon":           at(apitest.Serve(t, wialontest.New()).URL, wialontest.Token),
		"youtrack":         at(apitest.Serve(t, youtracktest.New()).URL+youtracktest.Prefix, youtracktest.Token),
	}
}
