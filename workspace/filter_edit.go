package workspace

import (
	"slices"
	"strings"
)

// ToolName is a tool as its server calls it, and as clients do. A pattern can name either.
type ToolName struct{ Own, Exposed string }

// Pattern matches the tool's own name, whatever is in it.
func (n ToolName) Pattern() string { return Literal(n.Own) }

// Literal returns the pattern that matches only the text.
func Literal(text string) string {
	if !strings.ContainsAny(text, `\*?`) {
		return text
	}
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`).Replace(text)
}

// Names reports whether the filter's patterns admit a tool.
func (f Filter) Names(tool ToolName) bool {
	return (!f.Narrow() || Matches(f.Tools, tool.Own, tool.Exposed)) && !f.Excepts(tool.Own, tool.Exposed)
}

// With returns the filter with one tool admitted or withheld. Every pattern that could name another tool stays.
func (f Filter) With(tool ToolName, admit bool) (Filter, error) {
	without := func(patterns []string) []string {
		return slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return p == tool.Pattern() || p == tool.Exposed })
	}
	if !admit {
		if rest := without(f.Tools); len(rest) > 0 { // with none, it would admit everything
			f.Tools = rest
		}
		if f.Names(tool) {
			f.Except = append(slices.Clip(f.Except), tool.Pattern())
		}
		return f, nil
	}
	f.Except = without(f.Except)
	for _, pattern := range f.Except {
		if MatchesLoosely([]string{pattern}, tool.Own, tool.Exposed) {
			return f, Refuse(ErrInvalid, "the pattern `%s` withholds `%s`; change that pattern first", pattern, tool.Own)
		}
	}
	if !f.Names(tool) {
		f.Tools = append(slices.Clip(f.Tools), tool.Pattern())
	}
	return f, nil
}
