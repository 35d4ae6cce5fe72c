// Package backup tests backup, restore and the stored format through the built binary.
package backup

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/e2e/flows/remote"
	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/db"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	serverToken = "server-marker-0815"
	person      = "member@example.com"
	noteName    = "Berichte/März 2027.txt"
	noteText    = "kept \x00\xff as it is"
	greetFlow   = `node call @patchbay/mcp-trigger { tool_name = "greet", tool_description = "Greets." }
		node done @patchbay/return { value = "hello from the flow" }  call.mcp -> done.input`
)

// site is an installation on SQLite and a folder, unless its variables say otherwise.
type site struct {
	*harness.Installation
	t *testing.T
}

func install(t *testing.T, variables ...string) site {
	s := site{harness.Install(t), t}
	// The fixture's records only get older.
	s.Env = slices.Concat(s.Env, []string{db.URLVariable + "=", "PATCHBAY_DRAIN_DELAY=0s", "PATCHBAY_AUDIT_RETENTION=36500d"}, variables)
	return s
}

// with returns the same installation, for commands that have more variables.
func (s site) with(variables ...string) site {
	other := *s.Installation
	other.Env = slices.Concat(other.Env, variables)
	return site{&other, s.t}
}

func (s site) in(name string) string { return filepath.Join(s.Data, name) }

func (s site) write(name, content string) (path string) {
	path = filepath.Join(s.Dir, name)
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s site) json(args ...string) gjson.Result {
	s.t.Helper()
	return gjson.Parse(s.Run(append([]string{"--json"}, args...)...))
}

func (s site) backup() (path string) {
	s.t.Helper()
	path = filepath.Join(s.t.TempDir(), "backup.zip")
	s.Run("backup", path)
	return path
}

// furnish starts a gateway, gives it some of everything, and returns a key of the default workspace.
func (s site) furnish(crm *remote.Server) (g *harness.Gateway, key string) {
	g = s.Serve()
	s.Run("workspace", "create", "team")
	s.Run("server", "add", "crm", "--url", crm.URL, "--bearer", serverToken, "-w", "team")
	s.Run("server", "add", "files", "--type", "files", "-w", "default")
	s.Run("org", "create", "acme")
	s.Run("var", "set", "REGION", "north")
	s.Run("flow", "deploy", s.write("greet.tsl", greetFlow))
	s.Run("file", "upload", s.write("note", noteText), noteName)
	s.Run("--org", "acme", "file", "upload", s.write("empty", ""))
	s.Join(nil, person, "--workspace", "team")
	key = s.Run("key", "create", "-w", "default")
	s.Run("call", "-w", "team", "crm__echo", "text=before")
	return g, key
}

// checkFurnished starts a gateway, and finds all that furnish made. It does not call crm.
func (s site) checkFurnished(key string) {
	t := s.t
	g := s.Serve()
	client := harness.Connect(t, g.URL+"/mcp", key, harness.Modern)
	assert.Contains(t, client.Call("greet", `{}`).Text(), "hello from the flow")
	assert.JSONEq(t, `[{"node":"call","kind":"mcp","tool":"greet"}]`, s.json("flow", "list").Get(`#(name=="greet").triggers`).Raw)
	assert.Contains(t, strings.Join(client.ToolNames(), " "), "files__")
	assert.Equal(t, noteText, s.Run("file", "download", noteName, "-"))
	assert.Equal(t, `["empty"]`, s.json("--org", "acme", "file", "list").Get("#.name").Raw)
	assert.Equal(t, `["REGION"]`, s.json("var", "list").Get("#.name").Raw)
	assert.Equal(t, `["ok"]`, s.json("audit", "-w", "team", "--search", "echo").Get("#.outcome").Raw)
	token := s.json("token", "create", "--person", person).Get("token").Str
	assert.Contains(t, s.with("PATCHBAY_URL="+g.URL, "PATCHBAY_TOKEN="+token).Run("person", "whoami"), "member of default/team")
	// This opens every sealed value of every organization.
	assert.Greater(t, s.json("secrets", "rotate").Get("resealed").Int(), int64(4))
	// The chain counts every record, whichever release stored it, and the old ones have ids too.
	report := s.json("audit", "verify")
	assert.Greater(t, report.Get("records").Int()+report.Get("too_old").Int(), int64(10))
	assert.Contains(t, s.Run("audit", "show", s.json("audit", "-w", "team", "--search", "echo").Get("0.id").Str), "echo")
}

// storedToken reads what no interface gives out.
func (s site) storedToken() string {
	ctx := s.t.Context()
	store, err := workspace.Open(ctx, s.in("patchbay.db"), crypto.MasterSource{File: s.in("master.key")}, workspace.EverySettingIsSecret)
	require.NoError(s.t, err)
	defer store.Close()
	org, err := store.Orgs.Find(ctx, workspace.Default)
	require.NoError(s.t, err)
	server, err := store.Servers.Find(ctx, org, "crm")
	require.NoError(s.t, err)
	return strings.TrimPrefix(string(server.Config.Remote.Headers["Authorization"]), "Bearer ")
}

// contents returns the files below a folder, which need not exist, other than locks.
func contents(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(path, "lock") {
			found[strings.TrimPrefix(path, dir)] = read(t, path)
		}
		return nil
	})
	return found
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}
