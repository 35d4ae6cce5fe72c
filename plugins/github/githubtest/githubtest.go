// Package githubtest is a fake of GitHub with one repository, acme/app, that keeps state.
package githubtest

import (
	"cmp"
	"crypto/rsa"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
)

// The credentials that the fake accepts.
const (
	Token          = "github_pat_test"
	AppID          = "Iv23test"
	InstallationID = "77"

	installationToken = "ghs_test"
)

// TokenOf returns one that the fake accepts as another user's. Token is ada's.
func TokenOf(login string) string { return Token + "_" + login }

// Prefix is where the API is, as on an Enterprise Server.
const Prefix = "/api/v3"

const pruned = "our copy is pruned; go-github cites the operation, and its types give the members"

var spec = &apitest.Spec{File: "github.json", Prefix: Prefix, Except: []apitest.Exception{
	{Operation: "GET */issues", Problem: `"after" is not declared`, Why: "GitHub's own Link header carries it, and deep pages need it"},
	{Operation: "GET */installation/repositories", Problem: apitest.Undescribed, Why: "our copy is pruned; go-github's Apps.ListRepos cites it"},
	{Operation: "GET */contents/", Problem: `"path": value is required`, Why: "the operation's own text says that no path means the root"},
	{Operation: "GET */issue-types", Problem: apitest.Undescribed, Why: pruned},
	{Operation: "DELETE */sub_issue", Problem: apitest.Undescribed, Why: pruned},
	{Operation: "GET */notifications", Problem: apitest.Undescribed, Why: pruned},
	{Operation: "* */notifications/threads/*", Problem: apitest.Undescribed, Why: pruned},
	{Operation: "GET */alerts", Problem: apitest.Undescribed, Why: pruned},
	{Operation: "GET /store/*", Problem: apitest.Undescribed, Why: "logs are served from outside the API"},
}}

// GitHub is the fake. It starts with the branches main and docs, issue 1, pull
// request 2 from docs, and a workflow whose run fails while a file holds "FIXME".
type GitHub struct {
	*apitest.Service
	// AppKey verifies the App's signatures. Set it before the first request.
	AppKey *rsa.PublicKey

	mu       sync.Mutex
	mux      *http.ServeMux
	blobs    map[string]string
	trees    map[string]files
	commits  map[string]*commit
	branches map[string]string
	issues   []*issue
	runs     []*run
}

// Start serves a fake that ends with the test.
func Start(t testing.TB) *GitHub {
	g := &GitHub{mux: http.NewServeMux(), blobs: map[string]string{}, trees: map[string]files{}, commits: map[string]*commit{}, branches: map[string]string{}}
	g.routeAccount()
	g.routeGit()
	g.routeIssues()
	g.routeSets()
	g.routePulls()
	g.routeActions()
	g.routeLabels()
	g.routeSubIssues()
	g.routeNewRepositories()
	g.routeNotifications()
	g.routeAlerts()
	g.Push("main", "Start", map[string]string{"README.md": "# App\n", "scripts/build.sh": "go build\n", "src/old.go": "package app\n"})
	g.branches["docs"] = g.branches["main"]
	g.Push("docs", "Write a guide\n\nIt is a start.", map[string]string{"docs/guide.md": "FIXME\n"})
	g.issues = []*issue{
		{number: 1, title: "Crash on start", body: "It crashes.", state: "open", labels: []string{"bug"}, comments: []string{"Same here."}},
		{number: 2, title: "Add a guide", state: "open", head: "docs", base: "main"},
	}
	g.startRun("docs", "pull_request")
	g.Service = apitest.Serve(t, g, spec)
	return g
}

func (g *GitHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !g.admits(r) {
		refuse(http.StatusUnauthorized, "Bad credentials")(w, r)
		return
	}
	if _, pattern := g.mux.Handler(r); pattern == "" {
		notFound()(w, r)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.mux.ServeHTTP(w, r)
}

func (g *GitHub) admits(r *http.Request) bool {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !strings.HasPrefix(r.URL.Path, Prefix+"/app/") {
		return token == Token || token == installationToken || strings.HasPrefix(token, TokenOf(""))
	}
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return g.AppKey, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(AppID), jwt.WithIssuedAt(), jwt.WithExpirationRequired())
	return err == nil && time.Until(claims.ExpiresAt.Time) <= 10*time.Minute
}

// handle adds an endpoint, in whose path ~ stands for the repository.
func (g *GitHub) handle(pattern string, answer func(*http.Request) http.HandlerFunc) {
	pattern = strings.Replace(strings.Replace(pattern, " ", " "+Prefix, 1), "~", "/repos/acme/app", 1)
	g.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { answer(r)(w, r) })
}

func (g *GitHub) routeAccount() {
	g.handle("GET /user", func(r *http.Request) http.HandlerFunc {
		_, login, _ := strings.Cut(r.Header.Get("Authorization"), TokenOf(""))
		me := user(cmp.Or(login, "ada")).with(Object{"name": "Ada", "user_view_type": "public"}).fill(nil, "bio blog company email hireable location").
			fill(0, "followers following public_gists public_repos").dated()
		return apitest.JSON(http.StatusOK, me, "X-OAuth-Scopes", "repo")
	})
	g.handle("POST /app/installations/"+InstallationID+"/access_tokens", func(*http.Request) http.HandlerFunc {
		return created(Object{"token": installationToken, "expires_at": time.Now().Add(time.Hour).UTC().Format(time.RFC3339)})
	})
	g.handle("GET /installation/repositories", func(*http.Request) http.HandlerFunc {
		return ok(Object{"total_count": 1, "repositories": []Object{repository()}})
	})
	g.handle("GET ~", func(*http.Request) http.HandlerFunc {
		return ok(repository().fill(0, "network_count subscribers_count").fill(false, "has_discussions"))
	})
	g.handle("GET /search/repositories", func(*http.Request) http.HandlerFunc { return ok(found(repository())) })
	g.handle("GET ~/releases", func(r *http.Request) http.HandlerFunc {
		return paged(r, "", []Object{resource("releases/tag/v1.0.0").with(Object{
			"tag_name": "v1.0.0", "name": "First", "body": "It works.", "target_commitish": "main", "author": user("ada"), "assets": []Object{},
		}).links("assets upload tarball zipball").fill(false, "draft prerelease").fill(when, "created_at published_at")})
	})
}

func ok(body any) http.HandlerFunc      { return apitest.JSON(http.StatusOK, body) }
func created(body any) http.HandlerFunc { return apitest.JSON(http.StatusCreated, body) }
func notFound() http.HandlerFunc        { return refuse(http.StatusNotFound, "Not Found") }

func refuse(status int, message string) http.HandlerFunc {
	return apitest.JSON(status, Object{"message": message, "documentation_url": "https://docs.github.com/rest"})
}

func plain(mediaType, text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", mediaType)
		fmt.Fprint(w, text)
	}
}

// paged answers with the page asked for: bare, or as a member beside the total.
func paged(r *http.Request, member string, items []Object) http.HandlerFunc {
	query := r.URL.Query()
	page := cmp.Or(apitest.Int(query.Get("page")), 1)
	size := cmp.Or(apitest.Int(query.Get("per_page")), 30)
	shown, next := apitest.Page(items, (page-1)*size, size)
	var body any = shown
	if member != "" {
		body = Object{"total_count": len(items), member: body}
	}
	if next == 0 {
		return ok(body)
	}
	query.Set("page", strconv.Itoa(page+1))
	return apitest.JSON(http.StatusOK, body, "Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.Path, query.Encode()))
}

func found(items ...Object) Object {
	for _, item := range items {
		item["score"] = 1
	}
	return Object{"total_count": len(items), "incomplete_results": false, "items": items}
}

func decode[T any](r *http.Request) (body T) {
	if err := json.UnmarshalRead(r.Body, &body, json.MatchCaseInsensitiveNames(true)); err != nil {
		panic(err)
	}
	return body
}
