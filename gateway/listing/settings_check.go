package listing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/xstrings"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// CheckSettings refuses the settings that a grant has for one tool, if they do not fit the server's tools.
// If none of those is known, it checks what it can.
func CheckSettings(grant workspace.Grant, tool string, known workspace.Definitions) error {
	s := grant.ToolSettings[tool]
	if err := s.Check(); err != nil {
		return err
	}
	if err := checkName(grant, tool, known); err != nil {
		return workspace.InField("name", err)
	}
	if len(known) == 0 || s.IsZero() {
		return nil
	}
	it := KnownTool(grant, known, tool)
	if it == nil {
		return NoSuchTool(grant.Server, tool, known)
	}
	return it.Misfit()
}

// NoSuchTool refuses a name that none of a server's tools has.
func NoSuchTool(server, tool string, known workspace.Definitions) error {
	return workspace.Refuse(workspace.ErrNotFound, "server %q has no tool %.64q; it has %s", server, tool, xstrings.Some(slices.Sorted(maps.Keys(known)), 20))
}

// checkName refuses a name that is too long, or that two tools would have. It ignores letter case, as some clients do.
func checkName(grant workspace.Grant, tool string, known workspace.Definitions) error {
	given := grant.ToolSettings[tool].Name
	if room := maxName - len(grant.Server) - len(Separator); given != "" && len(given) > room {
		return workspace.Invalid("SERVER%sNAME has at most %d characters, which leaves %d for the name of a tool of %s", Separator, maxName, max(room, 0), grant.Server)
	}
	exposed := ExposedName(grant.Server, cmp.Or(given, tool))
	for _, other := range slices.Concat(grant.ToolSettings.Tools(), slices.Sorted(maps.Keys(known))) {
		theirs := grant.ToolSettings[other].Name
		byOwner := given != "" || theirs != ""
		if other != tool && byOwner && strings.EqualFold(ExposedName(grant.Server, cmp.Or(theirs, other)), exposed) {
			return workspace.Refuse(workspace.ErrConflict, "the tools %.64q and %.64q would both be called %s; give one of them another name", tool, other, exposed)
		}
	}
	return nil
}

// Misfit says why an owner's fixed or hidden arguments do not fit the tool as its server lists it, or returns nil.
func (it *Item) Misfit() error {
	if it.Adjustment == nil || it.Adjustment.Arguments == nil {
		return nil
	}
	return it.Adjustment.Arguments.Misfit
}

// SettingsProblems says what an owner has to look at, now that a server has these tools.
func SettingsProblems(grant workspace.Grant, known workspace.Definitions) (problems []string) {
	for _, tool := range grant.ToolSettings.Tools() {
		if problem := SettingsProblem(grant, tool, known); problem != "" {
			problems = append(problems, problem)
		}
	}
	return problems
}

// SettingsProblem is SettingsProblems for one tool. It returns "" if there is none.
func SettingsProblem(grant workspace.Grant, tool string, known workspace.Definitions) string {
	s, has := grant.ToolSettings[tool]
	if !has || len(known) == 0 {
		return ""
	}
	it := KnownTool(grant, known, tool)
	if it != nil && it.Misfit() != nil {
		return fmt.Sprintf("calls of the tool %.64q are refused, since its settings no longer fit: %s", tool, it.Misfit())
	}
	if other := KnownTool(grant, known, s.Name); other != nil && other.displaced {
		return fmt.Sprintf("the server's tool %.64q is withheld, since %.64q was given its name", other.Name, tool)
	}
	if it == nil {
		return fmt.Sprintf("the tool %.64q has settings, but the server does not list it", tool)
	}
	return ""
}

// OwnName returns the server's own name for a tool that is named as clients do, with or without the prefix. It returns any other text as it is.
func OwnName(grant workspace.Grant, name string, known workspace.Definitions) string {
	if isOwnName(grant, name, known) {
		return name
	}
	bare := strings.TrimPrefix(name, grant.Server+Separator)
	if tool := grant.ToolSettings.Renamed(bare); tool != "" {
		return tool
	}
	for tool := range known {
		if ExposedName(grant.Server, tool) == name {
			return tool
		}
	}
	return name
}

// isOwnName asks the settings too, since a tool that has some is the server's even while its list is not known.
func isOwnName(grant workspace.Grant, name string, known workspace.Definitions) bool {
	_, hasSettings := grant.ToolSettings[name]
	return hasSettings || known[name] != nil
}

// OwnPatterns lets people write a renamed tool's new name in a list of patterns. That is stored as the server's own name,
// so that renaming again changes nothing. Those that were stored before, and the server's own names, keep their meaning.
func OwnPatterns(grant workspace.Grant, patterns, stored []string, known workspace.Definitions) []string {
	own := slices.Clone(patterns)
	for i, pattern := range patterns {
		bare := strings.TrimPrefix(pattern, grant.Server+Separator)
		tool := grant.ToolSettings.Renamed(bare)
		if tool != "" && !isOwnName(grant, bare, known) && !slices.Contains(stored, pattern) {
			own[i] = workspace.Literal(tool)
		}
	}
	return own
}

// OwnFilter is OwnPatterns for an edit of a filter.
func OwnFilter(grant workspace.Grant, edit workspace.FilterEdit, stored workspace.Filter, known workspace.Definitions) workspace.FilterEdit {
	edit.Tools = OwnPatterns(grant, edit.Tools, stored.Tools, known)
	edit.Except = OwnPatterns(grant, edit.Except, stored.Except, known)
	return edit
}

// OwnRule is OwnPatterns for a rule of the grant.
func OwnRule(grant workspace.Grant, r workspace.Rule, known workspace.Definitions) workspace.Rule {
	r.Tools = OwnPatterns(grant, r.Tools, nil, known)
	r.Exempt = OwnPatterns(grant, r.Exempt, nil, known)
	return r
}
