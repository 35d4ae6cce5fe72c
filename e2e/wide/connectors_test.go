package wide

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/patchbay-mcp/patchbay/e2e/harness/sshhost"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins/github/githubtest"
	"github.com/patchbay-mcp/patchbay/plugins/google/googletest"
	"github.com/patchbay-mcp/patchbay/plugins/jira/jiratest"
	"github.com/patchbay-mcp/patchbay/plugins/mail/mailtest"
	"github.com/patchbay-mcp/patchbay/plugins/notion/notiontest"
	"github.com/patchbay-mcp/patchbay/plugins/slack/slacktest"
	"github.com/patchbay-mcp/patchbay/plugins/stocks/stockstest"
	"github.com/patchbay-mcp/patchbay/plugins/telegram/telegramtest"
	"github.com/patchbay-mcp/patchbay/plugins/twilio/twiliotest"
	"github.com/patchbay-mcp/patchbay/plugins/wialon/wialontest"
	"github.com/patchbay-mcp/patchbay/plugins/youtrack/youtracktest"
)

type settings = map[string]string

func at(url, token string) settings { return settings{"base_url": url, "token": token} }

// tools prepares a call to one server. The arguments are a format.
type tools func(tool, want, arguments string, values ...any) func()

// add adds a server for the length of a row.
func (s *site) add(kind string, with settings) tools {
	add := []string{"server", "add", "it", "--type", kind, "-w", "default", "--no-check"}
	for name, value := range with {
		add = append(add, "--set", name+"="+value)
	}
	s.Run(add...)
	s.b.Cleanup(func() { s.Run("server", "remove", "it") })
	return func(tool, want, arguments string, values ...any) func() {
		return s.expect(want, s.mcp().call("it__"+tool, fmt.Sprintf(arguments, values...)))
	}
}

// description has n operations. Their schemas refer to each other, as those of real services do.
func description(n int) string {
	var schemas []string
	for i := range n {
		schemas = append(schemas, fmt.Sprintf(`"T%d":{"type":"object","required":["f1"],"properties":{%s,"parent":{"$ref":"#/components/schemas/T%d"},"items":{"type":"array","items":{"$ref":"#/components/schemas/T%d"}}}}`,
			i+1, repeat(8, `"f{i}":{"type":"string","maxLength":200,"description":"The \"field\" number {i}, as the café's staff wrote it."}`, ","), 1+i/2, 1+i/3))
	}
	const content = `"content":{"application/json":{"schema":{"$ref":"#/components/schemas/T{i}"}}}`
	return `{"openapi":"3.0.3","info":{"title":"Shop","version":"1"},"components":{"schemas":{` + strings.Join(schemas, ",") + `}},"paths":{` +
		repeat(n, `"/things{i}/{id}":{"put":{"operationId":"putThing{i}","summary":"Replace a thing.","parameters":[{"name":"id","in":"path","required":true,"schema":{"type":"integer"}}],`+
			`"requestBody":{`+content+`},"responses":{"200":{"description":"The thing.",`+content+`}}}}`, ",") + `}}`
}

func (s *site) openAPI(described string) tools {
	service := apitest.Serve(s.b, apitest.JSON(200, records(1)))
	return s.add("openapi", settings{"base_url": service.URL, "spec_file": s.file("specs/shop", described)})
}

// cold has the server start anew for each call.
func (s *site) cold(call func()) func() {
	disable, enable := s.rest("DELETE", inWorkspace+"/grants/it", "", "true"), s.rest("PUT", inWorkspace+"/grants/it", "{}", "it")
	return func() { disable(); enable(); call() }
}

const putThing = `{"id":1,"body":{"f1":"é"}}`

var connectorRows = []row{
	{"filesystem: `search_content`", 200, "files", func(s *site, n int) func() {
		for i := range n {
			s.file(fmt.Sprintf("tree/%d/%d.md", i/20, i), prose(4)+fmt.Sprint(" No. ", i, "!"))
		}
		return s.add("filesystem", settings{"root": filepath.Join(s.Dir, "tree")})("search_content", "77.md", `{"pattern":"no. 77!","ignoreCase":true}`)
	}},
	{"github: `list_issues`", 10, "issues", func(s *site, n int) func() {
		fake := githubtest.Start(s.b)
		for i := range n {
			fake.AddIssue(fmt.Sprint("Größe ", i+1), prose(2), nil, nil)
		}
		return s.add("github", at(fake.URL, githubtest.Token))("list_issues", fmt.Sprint("Größe ", n), `{"repo":"acme/app","limit":%d}`, n)
	}},
	{"google-workspace: `sheets_write`", 100, "rows", func(s *site, n int) func() {
		return s.add("google-workspace", at(googletest.Start(s.b).URL, googletest.Token))("sheets_write", fmt.Sprint(n),
			`{"spreadsheet":"ledger","range":"A1","rows":[%s]}`, repeat(n, `["Zoë \"{i}\"",{i}.05,true,"=1+1","Шлюз","a","b",3,4,5]`, ","))
	}},
	{"jira: `add_comment`", 3, "KiB", func(s *site, n int) func() {
		return s.add("jira", jiratest.Start(s.b, jiratest.Cloud).Settings())("add_comment", "id", `{"issue":"PAY-1","text":%s}`, escaped(prose(n)))
	}},
	{"mail: `search`", 10, "messages", func(s *site, n int) func() {
		host := mailtest.Start(s.b, mailtest.Options{})
		account := host.Account(mailtest.Me)
		for i := range n {
			account.Put("INBOX", fmt.Sprintf("From: ada@example.com\nSubject: Größe %d\n\n%s", i+1, prose(2)))
		}
		return s.add("mail", host.Settings())("search", "Größe 1", `{"from":"ada","limit":%d}`, n)
	}},
	{"mail: `get_message`", 5, "KiB", func(s *site, n int) func() {
		host := mailtest.Start(s.b, mailtest.Options{})
		host.Account(mailtest.Me).Put("INBOX", "From: ada@example.com\nSubject: Plan\n\n"+prose(n))
		return s.add("mail", host.Settings())("get_message", "Köln", `{"message_id":"INBOX:1:1"}`)
	}},
	{"mail: `send`", 20, "KiB", func(s *site, n int) func() {
		account := mailtest.Start(s.b, mailtest.Options{}).Settings()
		return s.add("mail", account)("send", "Sent:", `{"to":[%q],"subject":"Plan","body":%s}`, mailtest.Ada, escaped(prose(n)))
	}},
	{"notion: `create_page`", 10, "KiB", func(s *site, n int) func() {
		return s.add("notion", at(apitest.Serve(s.b, notiontest.New()).URL, notiontest.Token))("create_page", "Plan",
			`{"parent":%q,"title":"Plan","markdown":%s}`, notiontest.Home, escaped(prose(n)))
	}},
	{"openapi: a call", 100, "records", func(s *site, n int) func() {
		return s.openAPI(description(1))("put_thing1", "Zoë", `{"id":1,"body":{"f1":"é","items":[%s]}}`, repeat(n, `{"f1":"Zoë \"{i}\"","f2":"Шлюз"}`, ","))
	}},
	{"openapi: start, JSON", 100, "operations", func(s *site, n int) func() {
		return s.cold(s.openAPI(description(n))(fmt.Sprint("put_thing", n), "Zoë", putThing))
	}},
	{"openapi: start, YAML", 100, "operations", func(s *site, n int) func() {
		var tree any
		require.NoError(s.b, json.Unmarshal([]byte(description(n)), &tree))
		described, err := yaml.Marshal(tree)
		require.NoError(s.b, err)
		return s.cold(s.openAPI(string(described))(fmt.Sprint("put_thing", n), "Zoë", putThing))
	}},
	{"pdf: `markdown_to_pdf`", 10, "KiB", func(s *site, n int) func() {
		return s.add("pdf", nil)("markdown_to_pdf", "a.pdf", `{"name":"a.pdf","overwrite":true,"markdown":%s}`, escaped(prose(n)))
	}},
	{"slack: `send_message`", 1, "KiB", func(s *site, n int) func() {
		return s.add("slack", at(slacktest.Start(s.b).BaseURL(), slacktest.BotToken))("send_message", slacktest.General, `{"channel":"#general","text":%s}`, escaped(prose(n)))
	}},
	{"ssh: `run_command`", 1, "KiB", func(s *site, n int) func() {
		return s.add("ssh", sshhost.Start(s.b).Settings)("run_command", "Hello", `{"command":%s}`, escaped(prose(n)))
	}},
	{"stocks: `get_price_history`", 50, "days", func(s *site, n int) func() {
		fake := new(stockstest.Fake)
		fake.Massive.SetPlan(stockstest.Plan{Paid: true})
		stocks, to := s.add("stocks", stockstest.Settings(apitest.Serve(s.b, fake))), time.Date(2026, 3, 31, 0, 0, 0, 0, time.UTC)
		return func() { // an earlier period each time, since the connector keeps replies
			to = to.AddDate(0, 0, -1)
			stocks("get_price_history", "bars", `{"symbol":"ACME","from":%q,"to":%q,"limit":%d}`, to.AddDate(0, 0, -n).Format(time.DateOnly), to.Format(time.DateOnly), n)()
		}
	}},
	{"telegram: `send_message`", 3, "KiB", func(s *site, n int) func() {
		return s.add("telegram", at(telegramtest.Start(s.b).URL, telegramtest.Token))("send_message", "message_id", `{"chat_id":%q,"text":%s}`, telegramtest.Group, escaped(prose(n)))
	}},
	{"twilio: `list_messages`", 10, "messages", func(s *site, n int) func() {
		twilio := s.add("twilio", settings{"base_url": twiliotest.Start(s.b).URL, "token": twiliotest.Token, "account_sid": twiliotest.Account, "from": twiliotest.Number})
		for i := range n {
			twilio("send_sms", "queued", `{"to":%q,"text":"Grüße %d"}`, twiliotest.Landline, i+1)()
		}
		return twilio("list_messages", fmt.Sprint("Grüße ", n), `{"limit":%d}`, n)
	}},
	{"wialon: `update_geofence`", 500, "points", func(s *site, n int) func() {
		return s.add("wialon", at(apitest.Serve(s.b, wialontest.New()).URL, wialontest.Token))("update_geofence", "Depot",
			`{"geofence":"Depot","shape":"polygon","points":[%s]}`, repeat(n, `{"lat":52.0{i},"lon":13.{i}}`, ","))
	}},
	{"youtrack: `list_comments`", 10, "comments", func(s *site, n int) func() {
		youtrack := s.add("youtrack", at(apitest.Serve(s.b, youtracktest.New()).URL+youtracktest.Prefix, youtracktest.Token))
		for range n {
			youtrack("add_comment", "id", `{"issue":"APP-1","text":%s}`, escaped(section))()
		}
		return youtrack("list_comments", "Köln", `{"issue":"APP-1","limit":%d}`, n)
	}},
}
