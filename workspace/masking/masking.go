// Package masking says what a workspace masks. The finding and replacing is in gateway/mask.
package masking

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/lazy"
)

// Kind is a built-in kind of value to mask, or the name of a Pattern.
type Kind string

// These are the built-in kinds.
const (
	Secrets Kind = "secrets"
	Cards   Kind = "cards"
	IBANs   Kind = "ibans"
	Emails  Kind = "emails"
	Phones  Kind = "phones"
	SSNs    Kind = "ssns"
)

// Kinds lists the built-in kinds. Where two find the same text, the earlier one names it.
var Kinds = []Kind{Secrets, IBANs, Cards, SSNs, Emails, Phones}

const kindNames = "secrets, cards, ibans, emails, phones and ssns"

// Noun is the kind's name in a placeholder, such as card.
func (k Kind) Noun() string {
	if slices.Contains(Kinds, k) {
		return strings.TrimSuffix(string(k), "s")
	}
	return string(k)
}

// ParseKind reads a built-in kind, in any letter case.
func ParseKind(text string) (Kind, error) {
	kind := Kind(strings.ToLower(text))
	if !slices.Contains(Kinds, kind) {
		return "", fmt.Errorf("%.64q is no kind to mask; the kinds are %s, and anything else takes a mask pattern", text, kindNames)
	}
	return kind, nil
}

// Pattern is an owner's own kind, written as NAME=REGEXP.
type Pattern string

// maxPatternSize is how many steps a compiled pattern may have. The time to search a byte grows with it.
const maxPatternSize = 1000

var patternName = lazy.Regexp(`^[a-z][a-z0-9_-]{0,31}$`)

// ParsePattern checks a pattern.
func ParsePattern(text string) (Pattern, error) {
	p := Pattern(text)
	name := p.Kind()
	if p.Expression() == "" || !patternName().MatchString(string(name)) {
		return "", errors.New(`a mask pattern is NAME=REGEXP, such as employee=EMP-\d{6}, with a name of up to 32 lower-case letters, digits, - and _`)
	}
	if slices.Contains(Kinds, name) || slices.Contains(Kinds, name+"s") {
		return "", fmt.Errorf("mask pattern %q has the name of a built-in kind; give it another", name)
	}
	if err := checkExpression(p.Expression()); err != nil {
		return "", fmt.Errorf("mask pattern %q: %w", name, err)
	}
	return p, nil
}

func checkExpression(expression string) error {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return err
	}
	if len(program.Inst) > maxPatternSize {
		return fmt.Errorf("it compiles to over %d steps; shorten it, or use + in place of a large count", maxPatternSize)
	}
	return nil
}

// Kind returns the pattern's name.
func (p Pattern) Kind() Kind {
	name, _, _ := strings.Cut(string(p), "=")
	return Kind(name)
}

// Expression returns the pattern's regular expression.
func (p Pattern) Expression() string {
	_, expression, _ := strings.Cut(string(p), "=")
	return expression
}
