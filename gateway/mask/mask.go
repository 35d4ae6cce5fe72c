// Package mask finds secrets and personal data by their form, and puts placeholders such as
// [masked:card] in their place. Every other byte stays as it is.
//
// A server's own secrets are known values, which plugins-sdk/redact hides before this.
package mask

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/redact"
	"github.com/patchbay-mcp/patchbay/workspace/masking"
)

// PlaceholderPrefix starts every placeholder.
const PlaceholderPrefix = "[masked:"

// Masker masks some kinds of value. A nil Masker masks nothing. It is safe for concurrent use.
type Masker struct {
	builtIn  kindSet
	patterns []pattern
	// kinds has the built-in kinds in the order of masking.Kinds, whether on or off, and then the name of each pattern.
	kinds []masking.Kind
	// labels has the placeholder of each of the kinds.
	labels []string
	// placeholders finds those that come back.
	placeholders func() *redact.Masker
}

// kind is an index into a Masker's kinds.
type kind uint8

// These are in the order of masking.Kinds.
const (
	secret kind = iota
	iban
	card
	ssn
	email
	phone
	firstPattern
)

type kindSet uint64

func (s kindSet) has(k kind) bool { return s&(1<<k) != 0 }

const numericKinds kindSet = 1<<card | 1<<ssn | 1<<phone

type pattern struct {
	*regexp.Regexp
	kind kind
}

// New returns a Masker, which is nil if there is nothing to mask.
func New(kinds []masking.Kind, patterns []masking.Pattern) (*Masker, error) {
	if len(kinds) == 0 && len(patterns) == 0 {
		return nil, nil
	}
	m := &Masker{kinds: slices.Clone(masking.Kinds)}
	for _, k := range kinds {
		i := slices.Index(masking.Kinds, k)
		if i < 0 {
			return nil, fmt.Errorf("%q is no kind to mask", k)
		}
		m.builtIn |= 1 << i
	}
	for _, p := range patterns {
		compiled, err := regexp.Compile(p.Expression())
		if err != nil {
			return nil, fmt.Errorf("mask pattern %q: %w", p.Kind(), err)
		}
		if !slices.Contains(m.kinds, p.Kind()) {
			m.kinds = append(m.kinds, p.Kind())
		}
		m.patterns = append(m.patterns, pattern{compiled, kind(slices.Index(m.kinds, p.Kind()))})
	}
	for _, k := range m.kinds {
		m.labels = append(m.labels, PlaceholderPrefix+k.Noun()+"]")
	}
	m.placeholders = sync.OnceValue(m.newPlaceholderFinder)
	return m, nil
}

var onlySecrets = sync.OnceValue(func() *Masker {
	m, _ := New([]masking.Kind{masking.Secrets}, nil) // A built-in kind is never refused.
	return m
})

// WithSecrets returns a Masker that masks secrets too. It is never nil.
func (m *Masker) WithSecrets() *Masker {
	if m == nil {
		return onlySecrets()
	}
	wider := *m
	wider.builtIn |= 1 << secret
	return &wider
}

// Found has kinds, each once.
type Found []masking.Kind

// String lists the kinds with commas between them.
func (f Found) String() string {
	names := make([]string, len(f))
	for i, k := range f {
		names[i] = string(k)
	}
	return strings.Join(names, ", ")
}

// Kinds returns all that the Masker looks for.
func (m *Masker) Kinds() Found { return m.named(m.builtIn | ^kindSet(1<<firstPattern-1)) }

func (m *Masker) named(set kindSet) (found Found) {
	for i, k := range m.kinds {
		if set.has(kind(i)) {
			found = append(found, k)
		}
	}
	return found
}

// MasksNumbers reports whether a JSON number may be masked, which makes it a string.
func (m *Masker) MasksNumbers() bool { return m.builtIn&numericKinds != 0 || len(m.patterns) > 0 }

// JSON masks the strings, numbers and names of a valid JSON value, however they are escaped. The result is valid
// too: a masked number becomes a string. If nothing is found, the result is the value itself and not a copy.
func (m *Masker) JSON(value jsontext.Value) (jsontext.Value, Found) {
	if m == nil {
		return value, nil
	}
	masked, found := m.rewrite(value, inData, nil)
	return masked, m.named(found)
}

// Text masks a text that need not be JSON.
func (m *Masker) Text(text string) (string, Found) {
	if m == nil {
		return text, nil
	}
	masked, found := m.rewriteText([]byte(text))
	return string(masked), m.named(found)
}

// HoldsPlaceholder reports whether a JSON value has a placeholder in it, even escaped or in base64.
func (m *Masker) HoldsPlaceholder(value jsontext.Value) bool {
	if m == nil {
		return false
	}
	_, found := m.placeholders().JSON(value)
	return found
}

func (m *Masker) newPlaceholderFinder() *redact.Masker {
	var starts []redact.Secret
	for _, k := range m.kinds {
		starts = append(starts, redact.Secret{Name: "placeholder", Value: PlaceholderPrefix + k.Noun()})
	}
	return redact.NewMasker(starts...)
}
