package github

import (
	"cmp"
	"context"
	"fmt"

	gh "github.com/google/go-github/v93/github"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

type alertFilter struct {
	repoRef
	Kind  string `json:"kind" enum:"dependabot,code_scanning,secret_scanning" doc:"Which scanner's alerts."`
	State string `json:"state" default:"open" enum:"open,all" doc:"Which alerts."`
	paging
}

// alert is any scanner's finding. It never holds a secret that was found.
type alert struct {
	Number   int    `json:"number"`
	State    string `json:"state"`
	Severity string `json:"severity,omitzero"`
	Summary  string `json:"summary"`
	Rule     string `json:"rule,omitzero"`
	Package  string `json:"package,omitzero"`
	FixedIn  string `json:"fixed_in,omitzero"`
	Location string `json:"location,omitzero"`
	Created  string `json:"created"`
	URL      string `json:"url"`
}

func (r repo) listAlerts(ctx context.Context, in alertFilter) (list[alert], error) {
	state := in.State
	if state == "all" {
		state = ""
	}
	switch in.Kind {
	case "dependabot":
		return page(in.paging, dependabotAlert, func(at position) ([]*gh.DependabotAlert, *gh.Response, error) {
			options := &gh.ListAlertsOptions{State: kit.Optional(state), ListCursorOptions: gh.ListCursorOptions{PerPage: at.Size, After: at.After}}
			return r.client.Dependabot.ListRepoAlerts(ctx, r.owner, r.name, options)
		})
	case "code_scanning":
		return page(in.paging, codeAlert, func(at position) ([]*gh.Alert, *gh.Response, error) {
			options := &gh.AlertListOptions{State: state, ListOptions: at.options(), ListCursorOptions: gh.ListCursorOptions{After: at.After}}
			return r.client.CodeScanning.ListAlertsForRepo(ctx, r.owner, r.name, options)
		})
	default:
		return page(in.paging, secretAlert, func(at position) ([]*gh.SecretScanningAlert, *gh.Response, error) {
			options := &gh.SecretScanningAlertListOptions{State: state, ListOptions: at.options(), ListCursorOptions: gh.ListCursorOptions{After: at.After}}
			return r.client.SecretScanning.ListAlertsForRepo(ctx, r.owner, r.name, options)
		})
	}
}

func dependabotAlert(a *gh.DependabotAlert) alert {
	advisory := a.GetSecurityAdvisory()
	return alert{
		Number: a.GetNumber(), State: a.GetState(), Severity: advisory.GetSeverity(), Summary: advisory.GetSummary(),
		Rule: cmp.Or(advisory.GetCVEID(), advisory.GetGHSAID()), Package: a.GetDependency().GetPackage().GetName(),
		FixedIn: a.GetSecurityVulnerability().GetFirstPatchedVersion().GetIdentifier(), Location: a.GetDependency().GetManifestPath(),
		Created: stamp(a.GetCreatedAt()), URL: a.GetHTMLURL(),
	}
}

func codeAlert(a *gh.Alert) alert {
	rule := a.GetRule()
	place := a.GetMostRecentInstance().GetLocation()
	return alert{
		Number: a.GetNumber(), State: a.GetState(), Severity: cmp.Or(rule.GetSecuritySeverityLevel(), rule.GetSeverity()),
		Summary: rule.GetDescription(), Rule: rule.GetID(), Location: lineOf(place.GetPath(), place.GetStartLine()),
		Created: stamp(a.GetCreatedAt()), URL: a.GetHTMLURL(),
	}
}

func secretAlert(a *gh.SecretScanningAlert) alert {
	place := a.GetFirstLocationDetected()
	return alert{
		Number: a.GetNumber(), State: a.GetState(), Summary: a.GetSecretTypeDisplayName(), Rule: a.GetSecretType(),
		Location: lineOf(place.GetPath(), place.GetStartline()), Created: stamp(a.GetCreatedAt()), URL: a.GetHTMLURL(),
	}
}

func lineOf(file string, line int) string {
	if file == "" || line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}
