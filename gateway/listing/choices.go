package listing

import (
	"github.com/patchbay-mcp/patchbay/internal/xslices"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Choice is one of a server's tools, and what a workspace's grant makes of it.
type Choice struct {
	Name        string `json:"name" doc:"The server's own."`
	Description string `json:"description"`
	ReadOnly    bool   `json:"read_only"`
	AppOnly     bool   `json:"app_only,omitzero" doc:"Only its app's page calls it, and no model sees it."`
	Bytes       int    `json:"bytes" doc:"The size of its definition."`
	Granted     bool   `json:"granted" doc:"The owners' filter admits it."`
	Selected    bool   `json:"selected" doc:"The admins' selection admits it."`
}

func choiceOf(grant *workspace.Grant, it *Item) Choice {
	return Choice{
		Name: it.Name, Description: it.Fields.Text("description"), ReadOnly: it.ReadOnly, AppOnly: it.AppOnly, Bytes: it.Fields.Size(),
		Granted: filtered(&grant.Filter, "", Tools, it) == "", Selected: filtered(&grant.Selection, "", Tools, it) == "",
	}
}

// Choices returns all the tools of the index, whether a grant admits them or not.
func (x *Index) Choices(grant *workspace.Grant) []Choice {
	return xslices.Map(x.Tools(), func(it *Item) Choice { return choiceOf(grant, it) })
}

// KnownChoices is Choices for stored definitions, in order of name.
func KnownChoices(grant workspace.Grant, tools workspace.Definitions) []Choice {
	return xslices.Map(knownTools(grant, tools), func(it *Item) Choice { return choiceOf(&grant, it) })
}
