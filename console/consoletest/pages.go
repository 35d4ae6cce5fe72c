// Package consoletest gives the browser tests and the benchmark an address for each of the console's pages.
package consoletest

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/auth/authserver"
	"github.com/patchbay-mcp/patchbay/auth/sso"
	"github.com/patchbay-mcp/patchbay/console"
	"github.com/patchbay-mcp/patchbay/gateway/policy"
)

// Page is one way to ask for a route.
type Page struct {
	console.Route
	Path   string
	Status int
}

// Names says what stands for each {name} of the routes. {personal} is a server that people connect to, and {file} a workspace's.
// {record} and {installation-record} are the ids of audit records.
type Names map[string]string

// Pages returns one for each GET route but those that need a name which is given as "". It fails for a name that is not given.
func Pages(t testing.TB, gatewayURL string, names Names) (pages []Page) {
	pairs := []string{"{$}", "", "{name}", "console.css"}
	for name, value := range names {
		pairs = append(pairs, "{"+name+"}", value)
		if value == "" {
			pairs[len(pairs)-1] = "{}"
		}
	}
	for _, route := range console.Routes() {
		if route.Method != http.MethodGet {
			continue
		}
		page := Page{route, route.Pattern, http.StatusOK}
		switch {
		case route.Pattern == authserver.AuthorizePath:
			page.Path = Consent(t, gatewayURL)
		case strings.HasPrefix(route.Pattern, policy.ConnectPath):
			page.Path = strings.Replace(route.Pattern, "{server}", "{personal}", 1)
		case strings.HasSuffix(route.Pattern, "/activity/{id}"):
			page.Path = strings.Replace(route.Pattern, "{id}", "{record}", 1)
		case route.Pattern == "/audit/{id}":
			page.Path = "/audit/{installation-record}"
		case strings.HasSuffix(route.Pattern, "/files/download"):
			page.Path += "?name={file}"
		// With no sign-in under way, these say so.
		case route.Pattern == "/servers/callback", route.Pattern == sso.CallbackPath:
			page.Status = http.StatusUnprocessableEntity
		case route.Pattern == "/sso/start":
			page.Status = http.StatusNotFound
		}
		page.Path = strings.NewReplacer(pairs...).Replace(page.Path)
		if !strings.Contains(page.Path, "{}") {
			require.NotContains(t, page.Path, "{", "this page is not covered")
			pages = append(pages, page)
		}
	}
	return pages
}

// Consent registers an MCP client, and returns the path at which it asks for a person's consent.
func Consent(t testing.TB, gatewayURL string) string {
	const redirect = "http://127.0.0.1:1/callback"
	response, err := http.Post(gatewayURL+"/oauth/register", "application/json",
		strings.NewReader(`{"client_name":"Claude","token_endpoint_auth_method":"none","redirect_uris":["`+redirect+`"]}`))
	require.NoError(t, err)
	defer response.Body.Close()
	var client struct {
		ID string `json:"client_id"`
	}
	require.NoError(t, json.UnmarshalRead(response.Body, &client))
	return authserver.AuthorizePath + "?" + url.Values{
		"client_id": {client.ID}, "redirect_uri": {redirect}, "response_type": {"code"},
		"code_challenge": {strings.Repeat("A", 43)}, "code_challenge_method": {"S256"},
	}.Encode()
}
