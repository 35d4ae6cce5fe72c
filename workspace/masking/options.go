package masking

import "github.com/patchbay-mcp/patchbay/workspace/option"

// maxPatterns bounds a workspace's patterns, each of which is one more search of every result.
const maxPatterns = 32

// Action is what becomes of a result or call in which something is found. The zero action is Mask.
type Action string

// These are the actions.
const (
	Mask   Action = "mask"
	Refuse Action = "refuse"
)

// Place is where values are looked for. The zero place is Results.
type Place string

// These are the places.
const (
	Results   Place = "results"
	Arguments Place = "arguments"
	Both      Place = "both"
)

// Options are a workspace's options for masking.
type Options struct {
	Kinds    []Kind
	Patterns []Pattern
	Action   Action
	In       Place
}

// InResults reports whether what servers send is searched, once there is something to look for.
func (o *Options) InResults() bool { return o.In != Arguments }

// InArguments reports whether the arguments of calls are searched, once there is something to look for.
func (o *Options) InArguments() bool { return o.In == Arguments || o.In == Both }

// List declares the options for every interface, tied to the fields of o.
func (o *Options) List() option.List {
	return option.List{
		{
			Name:       "mask",
			Field:      option.ListOf(&o.Kinds, "KIND", ParseKind),
			Label:      "Kinds to mask",
			Help:       "The kinds of value to mask",
			Details:    "The kinds are " + kindNames + ".",
			Example:    "secrets\ncards",
			Default:    option.None,
			Restricted: true,
		},
		{
			Name:       "mask_pattern",
			Field:      option.LinesOf(&o.Patterns, "NAME=REGEXP", maxPatterns, ParsePattern),
			Label:      "Patterns to mask",
			Help:       "Your own patterns to mask",
			Details:    "Each is a name, = and a regular expression in RE2 syntax.",
			Example:    `employee=EMP-\d{4,6}`,
			Default:    option.None,
			Restricted: true,
		},
		{
			Name: "mask_in",
			Field: option.OneOf(&o.In, "PLACE",
				option.Choice{Name: string(Results), Label: "Results"},
				option.Choice{Name: string(Arguments), Label: "Arguments"},
				option.Choice{Name: string(Both), Label: "Results and arguments"},
			),
			Label:      "Where to mask",
			Help:       "Where values are looked for",
			Example:    string(Both),
			Default:    string(Results),
			Restricted: true,
		},
		{
			Name: "mask_action",
			Field: option.OneOf(&o.Action, "ACTION",
				option.Choice{Name: string(Mask), Label: "Mask the value"},
				option.Choice{Name: string(Refuse), Label: "Refuse the whole result or call"},
			),
			Label:      "When a value is found",
			Help:       "What to do when a value is found",
			Example:    string(Refuse),
			Default:    string(Mask),
			Restricted: true,
		},
	}
}
