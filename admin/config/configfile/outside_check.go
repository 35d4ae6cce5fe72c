package configfile

import (
	"github.com/danielgtaylor/huma/v2"

	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/option"
)

// OutsideCheck is the webhook that judges a workspace's arguments and results.
type OutsideCheck struct {
	URL     URL           `json:"url,omitempty" doc:"The webhook. The items of a list are joined."`
	Secret  *Secret       `json:"secret,omitempty" doc:"Signs its requests."`
	ByOwner bool          `json:"by_owner,omitempty" doc:"An owner gave the url. It opens no private address, whoever applies the file."`
	Options option.Values `json:",embed"`
}

func (c *OutsideCheck) options() (option.List, *option.Values) {
	return new(workspace.OutsideCheck).List(), &c.Options
}

// TransformSchema describes the options.
func (c *OutsideCheck) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema {
	declared, _ := c.options()
	return declared.Describe(schema)
}
