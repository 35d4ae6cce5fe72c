package people

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/console"
	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// role is someone who tries every route. Each may do all that those before may.
type role int

const (
	nobody    role = iota
	key            // a workspace's
	outsider       // an owner of another organization
	colleague      // in the organization, but not the workspace
	member
	wsAdmin
	owner
	operator
)

func (r role) String() string {
	return [...]string{"nobody", "a key", "an outsider", "a colleague", "a member", "an admin", "an owner", "an operator"}[r]
}

// row is a request, and the least role that may make it. Those below are
// refused, and for the others it succeeds and, unless it is a GET, is audited.
type row struct {
	least role
	// request is the route as the product names it, then any query and body.
	request string
	spare   spare
	status  int
	// kind, if set, is what {type} stands for.
	kind string
	// noChange says that it is not audited as one, and hidden that the refused are told that there is no such thing.
	noChange, hidden bool
}

// spare is a thing that is made afresh for a request to use up. name is the placeholder that stands for it.
type spare struct {
	name     string
	requests []string
}

func may(least role, request string) row { return row{least: least, request: request} }

func (r row) on(s spare) row     { r.spare = s; return r }
func (r row) of(kind string) row { r.kind = kind; return r }
func (r row) reads() row         { r.noChange = true; return r }
func (r row) hides() row         { r.hidden = true; return r }

// ends is for a request that gets past the check of roles, and then fails for want of something else.
func (r row) ends(status int) row { r.status = status; return r.reads() }

func (r row) route() string {
	words := strings.Fields(r.request)
	path, _, _ := strings.Cut(words[1], "?")
	return words[0] + " " + path
}

// refusal is the status for someone who may not. To a stranger, a place does not exist.
func (r row) refusal(who role) int {
	if r.hidden || who == outsider && strings.Contains(r.route(), "{org}") || who == colleague && strings.Contains(r.route(), "{workspace}") {
		return http.StatusNotFound
	}
	return http.StatusForbidden
}

const greet = `node call @patchbay/mcp-trigger { tool_name = "t_{flow}" tool_description = "Greet." } node answer @patchbay/return { value = "Hello" } call.mcp -> answer.input`

// world is a rig with one of everything, and someone in each role.
type world struct {
	*rig
	users  map[role]*user
	values map[string]string
	made   int
}

func newWorld(t *testing.T) *world {
	elsewhere := httptest.NewTLSServer(nil)
	elsewhere.Close()
	provider := http.NewServeMux()
	provider.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"issuer":"http://%s","authorization_endpoint":"http://%[1]s/a","token_endpoint":"http://%[1]s/t","jwks_uri":"http://%[1]s/k"}`, r.Host)
	})
	provider.HandleFunc("/a", func(http.ResponseWriter, *http.Request) {})
	provider.HandleFunc("/t", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error":"invalid_grant"}`)
	})
	site := httptest.NewServer(provider)
	t.Cleanup(site.Close)
	w := &world{rig: start(t), values: map[string]string{
		"{org}": "acme", "{workspace}": "team", "{server}": "docs", "{type}": "files", "{flow}": "greet", "{name}": "note", "{rule}": "rule", "{tool}": "copy_file", "{$}": "",
		"{email}": "pat@example.com", "{id}": "none", "{caller}": "operator", "{token}": "none", "{sha256}": strings.Repeat("0", 64), "{site}": site.URL,
	}}
	w.values["{ca}"], w.values["{ca form}"] = certificate(elsewhere)
	for _, s := range []spare{aServer, aGrant, aMember, aFlow, aFile} {
		w.make(spare{requests: s.requests}, w.values)
	}
	w.local.must(`POST ` + team + `/call {"name":"t_greet"}`)
	w.values["{run}"] = w.local.must("GET " + team + "/runs").Get("0.id").Str
	w.values["{step}"] = w.local.must("GET " + team + "/runs").Get("0.steps.0.id").Str

	w.users = map[role]*user{
		nobody: w.bearing(""), key: w.bearing(w.local.newKey(team)), outsider: w.join("outsider", "--org", "default", "--owner"), colleague: w.join("colleague"),
		member: w.join("member", "-w", "team"), wsAdmin: w.join("admin", "--admin-of", "team"), owner: w.join("owner", "--owner"), operator: w.join("operator", "--org", "default"),
	}
	w.local.must(`PATCH /people/operator@example.com {"operator":true}`)
	home, _ := url.Parse(w.gateway.URL)
	w.users[key].Jar.SetCookies(home, []*http.Cookie{{Name: "patchbay_sign_in", Value: w.users[key].token}})
	return w
}

func (w *world) expand(request string, values map[string]string) string {
	request = strings.ReplaceAll(request, "{source}", strconv.Quote(greet))
	for name, value := range values {
		request = strings.ReplaceAll(request, name, value)
	}
	return request
}

// make returns the values with the spare thing's, and a name that nothing has.
func (w *world) make(s spare, base map[string]string) map[string]string {
	values := maps.Clone(base)
	w.made++
	values["{new}"] = fmt.Sprint("n", w.made)
	if s.name != "" {
		values[s.name] = values["{new}"] + map[string]string{"{email}": "@example.com"}[s.name]
	}
	for _, request := range s.requests {
		reply := w.local.must(w.expand(request, values))
		values["{id}"], values["{revision}"] = cmp.Or(reply.Get("id").Str, reply.Get("0.id").Str), reply.Get("revision").Raw
	}
	return values
}

// try sends every row as everyone. isTurnedAway says whether a reply asks for a sign-in.
func (w *world) try(rows []row, send func(*user, string) harness.Visited, isTurnedAway func(harness.Visited) bool, auditsRefusals bool) {
	var attempts []attempt
	for _, r := range rows {
		values := w.make(r.spare, w.values)
		for who := range operator + 1 {
			if who > r.least {
				values = w.make(r.spare, w.values)
			}
			values["{type}"] = cmp.Or(r.kind, values["{type}"])
			began := time.Now()
			reply := send(w.users[who], w.expand(r.request, values))
			a := attempt{what: fmt.Sprintf("%s as %s", r.route(), who), email: w.users[who].email, from: began, to: time.Now()}
			told := a.what + ": " + gist(reply)
			switch {
			case who >= r.least:
				a.outcome = workspace.OK
				assert.True(w.t, reply.Status == r.status || r.status == 0 && reply.Status < 400, told)
				assert.False(w.t, isTurnedAway(reply) && r.route() != "POST /sign-out" || strings.Contains(reply.Text, "that you belong to"), told)
			case who <= key:
				assert.True(w.t, isTurnedAway(reply), told)
			default:
				assert.Equal(w.t, r.refusal(who), reply.Status, told)
				if auditsRefusals && !r.hidden {
					a.outcome = workspace.Denied
				}
			}
			if who <= outsider {
				assert.NotContains(w.t, reply.Text, "owner@example.com", a.what)
			}
			if a.outcome != "" && !r.noChange && !strings.HasPrefix(r.request, "GET") {
				attempts = append(attempts, a)
			}
		}
	}
	records := w.changes()
	for _, a := range attempts {
		assert.True(w.t, slices.ContainsFunc(records, a.matches), "%s has no audit record that says %s", a.what, a.outcome)
	}
}

// attempt is a request that the audit log must tell of.
type attempt struct {
	what, email string
	outcome     workspace.Outcome
	from, to    time.Time
}

func (a attempt) matches(r workspace.AuditRecord) bool {
	return r.Person == a.email && r.Outcome == a.outcome && r.At.After(a.from) && r.At.Before(a.to)
}

func gist(reply harness.Visited) string {
	text := reply.Text
	for _, mark := range []string{"<main", `role="alert"`} {
		if _, after, found := strings.Cut(text, mark); found {
			text = after
		}
	}
	return fmt.Sprintf("%d %s %.300s", reply.Status, reply.Header.Get("Location"), text)
}

// covers fails for a route with no row, and for a row with no route.
func covers(t *testing.T, rows []row, routes []string) {
	var covered []string
	for _, r := range rows {
		covered = append(covered, r.route())
		assert.Contains(t, routes, r.route(), "a row is for no route")
	}
	require.Empty(t, slices.DeleteFunc(routes, func(route string) bool { return slices.Contains(covered, route) }), "these routes have no row")
}

func TestEveryRouteHoldsEachRoleToItsRights(t *testing.T) {
	t.Parallel()
	t.Run("REST", func(t *testing.T) {
		w := newWorld(t)
		var routes []string
		for path, item := range w.local.must("GET /openapi.json").Get("paths").Map() {
			for method := range item.Map() {
				routes = append(routes, strings.ToUpper(method)+" "+path)
			}
		}
		covers(t, restRows, routes)
		w.try(slices.Concat(besideREST, restRows), (*user).ask, func(v harness.Visited) bool { return v.Status == http.StatusUnauthorized }, true)
	})
	t.Run("console", func(t *testing.T) {
		var routes []string
		for _, route := range console.Routes() {
			routes = append(routes, route.Method+" "+route.Pattern)
		}
		covers(t, consoleRows, routes)
		newWorld(t).try(consoleRows, (*user).browse, func(v harness.Visited) bool { return strings.HasPrefix(v.Header.Get("Location"), "/sign-in") }, false)
	})
}

// browse sends a form, or the JSON of the editor's script. A body that starts with @ is the name of a file to upload.
func (u *user) browse(request string) harness.Visited {
	head, name, uploads := strings.Cut(request, " @")
	if !uploads || strings.HasSuffix(request, "}") {
		return u.send("", "application/x-www-form-urlencoded", request)
	}
	return u.send("", "multipart/form-data; boundary=b", head+" --b\r\nContent-Disposition: form-data; name=\"file\"; filename=\""+name+"\"\r\n\r\ntext\r\n--b--\r\n")
}
