package listing

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/protocol"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Arguments holds a tool's calls to the arguments that an owner has fixed or hidden.
type Arguments struct {
	// Misfit says why the settings do not fit the tool as its server lists it. No call may be sent then.
	Misfit error

	fixed  wire.Object
	hidden []string
	// declared has the names in the tool's schema. spellings has those that callers may give, and withheld the others, by their spelling.
	declared, spellings map[string]bool
	withheld            map[string]string
	// open says that the schema invites arguments that it does not name.
	open bool
}

func newArguments(schema wire.Object, s workspace.ToolSettings) *Arguments {
	input := readInput(schema)
	a := &Arguments{hidden: s.Hide, open: input.open, declared: map[string]bool{}, spellings: map[string]bool{}, withheld: map[string]string{}}
	for _, name := range s.Withheld() {
		a.withheld[spelling(name)] = name
	}
	for _, property := range input.properties {
		a.declared[property.Name] = true
		a.spellings[protocol.Fold(property.Name)] = true
	}
	a.fixed, a.Misfit = input.fit(s)
	return a
}

// spelling is the same for all the names that a lenient tool could take for one.
func spelling(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, protocol.Fold(name))
}

// Complete returns what is sent for the arguments that a caller wrote, or why they are refused.
// A caller may repeat a fixed value, and give null for a hidden argument, as an app's page may well do.
func (a *Arguments) Complete(written jsontext.Value) (jsontext.Value, error) {
	var given wire.Object
	if len(written) > 0 && written.Kind() != 'n' {
		var err error
		given, err = wire.ParseObject(written)
		if err != nil {
			return nil, errors.New("its arguments are not one JSON object")
		}
	}
	sent := make(wire.Object, 0, len(given)+len(a.fixed))
	for _, argument := range given {
		isCallers, err := a.judge(argument)
		if err != nil {
			return nil, err
		}
		if isCallers {
			sent = append(sent, argument)
		}
	}
	return append(sent, a.fixed...).JSON(), nil
}

// judge reports whether an argument is sent as the caller wrote it.
func (a *Arguments) judge(argument wire.Member) (isCallers bool, _ error) {
	name := argument.Name
	if value := a.fixed.Get(name); value != nil {
		if !sameValue(argument.Value, value) {
			return false, fmt.Errorf("an owner has fixed the argument %.64q; leave it out", name)
		}
		return false, nil
	}
	if slices.Contains(a.hidden, name) {
		if argument.Value.Kind() != 'n' {
			return false, fmt.Errorf("an owner has hidden the argument %.64q; leave it out", name)
		}
		return false, nil
	}
	if a.declared[name] {
		return true, nil
	}
	if meant, withheld := a.withheld[spelling(name)]; withheld {
		return false, fmt.Errorf("the key %.64q could be taken for the argument %.64q, which an owner has fixed or hidden; leave it out", name, meant)
	}
	// A server can know an argument by further names, which its schema does not tell.
	if !a.open && !a.spellings[protocol.Fold(name)] {
		return false, fmt.Errorf("the tool has no argument %.64q; give only those in its schema", name)
	}
	return true, nil
}

func sameValue(a, b jsontext.Value) bool {
	return slices.Equal(workspace.Canonical(a), workspace.Canonical(b))
}
