// Package plugins lists the built-in connectors.
package plugins

import (
	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins/files"
	"github.com/patchbay-mcp/patchbay/plugins/filesystem"
	"github.com/patchbay-mcp/patchbay/plugins/github"
	"github.com/patchbay-mcp/patchbay/plugins/google"
	"github.com/patchbay-mcp/patchbay/plugins/jira"
	"github.com/patchbay-mcp/patchbay/plugins/mail"
	"github.com/patchbay-mcp/patchbay/plugins/notion"
	"github.com/patchbay-mcp/patchbay/plugins/openapi"
	"github.com/patchbay-mcp/patchbay/plugins/pdf"
	"github.com/patchbay-mcp/patchbay/plugins/slack"
	"github.com/patchbay-mcp/patchbay/plugins/sql"
	"github.com/patchbay-mcp/patchbay/plugins/ssh"
	"github.com/patchbay-mcp/patchbay/plugins/stocks"
	"github.com/patchbay-mcp/patchbay/plugins/telegram"
	"github.com/patchbay-mcp/patchbay/plugins/twilio"
	"github.com/patchbay-mcp/patchbay/plugins/web"
	"github.com/patchbay-mcp/patchbay/plugins/wialon"
	"github.com/patchbay-mcp/patchbay/plugins/youtrack"
)

// Builtin maps each connector type to its definition. They are functions so
// that a process builds only the schemas of the connector it runs.
var Builtin = map[string]func() *sdk.Plugin{
	"files":            files.Plugin,
	"filesystem":       filesystem.Plugin,
	"github":           github.Plugin,
	"google-workspace": google.Plugin,
	"jira":             jira.Plugin,
	"mail":             mail.Plugin,
	"notion":           notion.Plugin,
	"openapi":          openapi.Plugin,
	"pdf":              pdf.Plugin,
	"slack":            slack.Plugin,
	"sql":              sql.Plugin,
	"ssh":              ssh.Plugin,
	"stocks":           stocks.Plugin,
	"telegram":         telegram.Plugin,
	"twilio":           twilio.Plugin,
	"web":              web.Plugin,
	"wialon":           wialon.Plugin,
	"youtrack":         youtrack.Plugin,
}
