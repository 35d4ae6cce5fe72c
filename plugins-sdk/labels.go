package sdk

import (
	"path"
	"slices"
)

// OwnData says that no stranger can write in the results of some tools, as in a company's directory or a
// receipt for a message. Patchbay takes any other tool's result for outside content, which could steer a model.
//
// Each pattern is a tool's name, in which * stands for any text. Put OwnData before the tools that it names.
func OwnData[C any](patterns ...string) Feature[C] {
	return func(p *Plugin) {
		if len(p.toolNames) > 0 {
			panicDefinition("OwnData must come before the tools")
		}
		p.ownData = append(p.ownData, patterns...)
	}
}

func matchesTool(pattern, tool string) bool {
	matches, _ := path.Match(pattern, tool) // A malformed pattern names no tool, which New reports.
	return matches
}

// openWorldHint returns false for a tool that gives only its owner's data. Otherwise it returns nil, since true is MCP's default.
func (p *Plugin) openWorldHint(tool string) *bool {
	if slices.ContainsFunc(p.ownData, func(pattern string) bool { return matchesTool(pattern, tool) }) {
		return new(false)
	}
	return nil
}

func (p *Plugin) checkOwnData() {
	for _, pattern := range p.ownData {
		if !slices.ContainsFunc(p.toolNames, func(tool string) bool { return matchesTool(pattern, tool) }) {
			panicDefinition("OwnData names %q, which is no tool", pattern)
		}
	}
}
