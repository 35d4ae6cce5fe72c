package workspace

import (
	"cmp"
	"maps"
	"slices"
)

// ToolEdit is a change to a tool's settings. What it leaves out keeps its value.
type ToolEdit struct {
	Name        *string               `json:"name,omitzero" doc:"Clients call it SERVER__NAME. An empty one restores the server's."`
	Description *string               `json:"description,omitzero" doc:"An empty one restores the server's."`
	Fix         map[string]FixedValue `json:"fix,omitempty" doc:"Arguments to fix, besides those that are."`
	Hide        []string              `json:"hide,omitempty" doc:"Arguments to hide, besides those that are."`
	Free        []string              `json:"free,omitempty" doc:"Fixed or hidden arguments to give back to callers."`
	ReadOnly    *bool                 `json:"read_only,omitzero" doc:"Whether it changes nothing."`
	Outside     *bool                 `json:"outside,omitzero" doc:"Whether its results can hold what strangers wrote."`
	Acts        *bool                 `json:"acts,omitzero" doc:"Whether it changes or sends out something."`
	Default     []string              `json:"default,omitempty" enum:"read_only,outside,acts" doc:"Corrections to take back."`
	Reset       bool                  `json:"reset,omitzero" doc:"Clear the fields that are left out, which otherwise keep their values."`
}

// Replacement returns the edit that turns any settings into these.
func (s ToolSettings) Replacement() ToolEdit {
	return ToolEdit{Reset: true, Name: &s.Name, Description: &s.Description, Fix: s.Fix, Hide: s.Hide, ReadOnly: s.ReadOnly, Outside: s.Outside, Acts: s.Acts}
}

// Apply returns the settings as the edit leaves them.
func (e ToolEdit) Apply(s ToolSettings) ToolSettings {
	if e.Reset {
		s = ToolSettings{}
	}
	if e.Name != nil {
		s.Name = *e.Name
	}
	if e.Description != nil {
		s.Description = *e.Description
	}
	s.ReadOnly = e.correction("read_only", e.ReadOnly, s.ReadOnly)
	s.Outside = e.correction("outside", e.Outside, s.Outside)
	s.Acts = e.correction("acts", e.Acts, s.Acts)

	// What the edit says of an argument takes the place of what was said before.
	s = s.Without(slices.Concat(e.Free, e.Hide, slices.Collect(maps.Keys(e.Fix))))
	maps.Copy(s.Fix, e.Fix)
	s.Hide = append(s.Hide, e.Hide...)
	slices.Sort(s.Hide)
	s.Hide = slices.Compact(s.Hide)
	return s
}

func (e ToolEdit) correction(name string, given, stored *bool) *bool {
	if slices.Contains(e.Default, name) {
		return given
	}
	return cmp.Or(given, stored)
}

// Without returns a copy of the settings in which some arguments are neither fixed nor hidden.
func (s ToolSettings) Without(arguments []string) ToolSettings {
	fix := map[string]FixedValue{}
	maps.Copy(fix, s.Fix)
	for _, argument := range arguments {
		delete(fix, argument)
	}
	s.Fix = fix
	s.Hide = slices.DeleteFunc(slices.Clone(s.Hide), func(argument string) bool { return slices.Contains(arguments, argument) })
	return s
}
