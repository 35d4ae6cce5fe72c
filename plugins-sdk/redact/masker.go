package redact

import (
	"cmp"
	"slices"
	"strings"
)

// PlaceholderPrefix starts what a Masker puts in a secret's place.
const PlaceholderPrefix = "[secret:"

// minLine is the length from which one line of a secret, such as a key in PEM, is a secret too.
const minLine = 16

// wellKnown are the passwords of examples and local set-ups. Everyone knows
// them, and results are full of them as words.
var wellKnown = []string{
	"admin", "changeme", "default", "demo", "dummy", "empty", "example", "guest", "local", "minioadmin", "mysql", "neo4j", "none",
	"null", "ollama", "pass", "password", "postgres", "redis", "root", "secret", "test", "token", "unused", "user",
}

// IsWellKnown reports whether a password is one that examples and local set-ups have.
func IsWellKnown(password string) bool { return slices.Contains(wellKnown, strings.ToLower(password)) }

// Placeholder returns what a Masker puts in place of the secret with a name. It needs no escapes in JSON.
func Placeholder(name string) string {
	safe := func(r rune) rune {
		if r <= 'z' && inWord(byte(r)) || r == '-' || r == '.' {
			return r
		}
		return '_'
	}
	return PlaceholderPrefix + strings.Map(safe, name) + "]"
}

// Masker replaces secrets with placeholders, and changes no other byte. It takes
// care over a secret that could pass for a word or a number: that is masked only
// as a whole word. A nil Masker masks nothing. It is safe for concurrent use.
type Masker struct{ finder *finder }

// NewMasker returns a Masker, which is nil if there is nothing to mask.
func NewMasker(secrets ...Secret) *Masker {
	m := &Masker{newFinder()}
	for _, secret := range secrets {
		for _, part := range partsOf(secret.Value) {
			m.add(secret, strings.TrimSpace(part))
		}
		for line := range strings.Lines(secret.Value) {
			line = strings.TrimSpace(line)
			if len(line) >= minLine && !strings.Contains(line, " ") {
				m.add(secret, line)
			}
		}
	}
	if len(m.finder.needles) == 0 {
		return nil
	}
	return m
}

func (m *Masker) add(secret Secret, part string) {
	common := secret.Common || IsWellKnown(part)
	m.finder.add(needle{
		text: part, name: cmp.Or(secret.Alias, secret.Name), label: Placeholder(secret.Name),
		wholeWord: isWordLike(part), afterName: common, guessed: secret.Guessed,
	})
}

// isWordLike reports whether a text could well be part of an innocent word or number.
func isWordLike(text string) bool {
	const longestMixed, longestWord = 7, 11
	all := func(is func(byte) bool) bool {
		return !slices.ContainsFunc([]byte(text), func(c byte) bool { return !is(c) })
	}
	return len(text) <= longestMixed && all(isAlphanumeric) || len(text) <= longestWord && all(isLetter)
}

// Text returns text without the secrets.
func (m *Masker) Text(text string) string {
	if m == nil {
		return text
	}
	return m.finder.replaceIn(text)
}

// Name returns the name of a tool or prompt without the secrets that are certain. Rules and clients know it by that name.
func (m *Masker) Name(name string) string {
	if m == nil {
		return name
	}
	return string(replace([]byte(name), m.finder.only(mayRename).find([]byte(name), maxEscapes)))
}

func mayRename(n needle) bool { return !n.guessed && !n.wholeWord }

// Placeholders returns a Masker whose secrets are the placeholders of this one.
// It finds them in what is about to be written back.
func (m *Masker) Placeholders() *Masker {
	if m == nil {
		return nil
	}
	var placeholders []Secret
	for _, n := range m.finder.needles {
		if placeholder := (Secret{Name: n.name, Value: n.label}); !slices.Contains(placeholders, placeholder) {
			placeholders = append(placeholders, placeholder)
		}
	}
	return NewMasker(placeholders...)
}
