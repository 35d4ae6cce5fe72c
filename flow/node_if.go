package flow

import (
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/flow/tsl"
)

var branch = &kind{name: "if", inputs: input, outputs: []string{"true", "false"}, settings: []setting{{name: "condition", required: true}}}

func buildBranch(c config) {
	v := c.get("condition")
	if text := strings.TrimSpace(v.Text); v.Kind == tsl.String && text != "" && !strings.Contains(text, "{{") {
		v.Text = "{{ " + text + " }}"
	} else {
		v.Text = text
	}
	// Text such as "{{ n }} > 3" would be true whatever n is.
	if t := c.template(v); v.Kind != tsl.Boolean && v.Text != "" && !t.Whole() && len(t.Literals) > 1 {
		c.refuse("condition", "must be one expression, with its operators inside the braces: {{ a > b }}")
	}
	condition := c.compile(v)
	c.node.run = func(s *step) (output, error) {
		value, err := condition(s)
		s.input.handle = fmt.Sprint(value.True())
		return s.input, err
	}
}
