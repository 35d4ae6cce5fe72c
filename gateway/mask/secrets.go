package mask

import (
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/redact"
	"github.com/patchbay-mcp/patchbay/workspace/secrecy"
)

// descriptions are what schemas, forms and manuals put after the name of a credential.
var descriptions = []string{"string", "str", "text", "required", "optional", "hidden", "masked", "value", "write-only", "undefined", "include", "same-origin"}

// findSecrets also returns the surroundings of all that has the name or the place of a password, whatever its value.
func findSecrets(text string) (spans, nearNames []span) {
	const before, after = 160, 256
	for c := range secrecy.Candidates(text) {
		if isPassword(c) {
			nearNames = append(nearNames, span{start: max(0, c.At-before), end: min(len(text), c.At+len(c.Text)+after)})
		}
		if isSecret(c) {
			spans = append(spans, span{c.At, c.At + len(c.Text), secret})
		}
	}
	return spans, merge(nearNames)
}

// appendPasswords finds only the secrets that people may have chosen, which can hold any character. The text stands at an offset in a longer one.
func appendPasswords(spans []span, text string, offset int) []span {
	const longestName = 32
	for c := range secrecy.Candidates(text) {
		isNameCut := offset > 0 && c.At < longestName
		if isPassword(c) && !isNameCut && isSecret(c) {
			spans = append(spans, span{offset + c.At, offset + c.At + len(c.Text), secret})
		}
	}
	return spans
}

func isPassword(c secrecy.Credential) bool { return c.Form == secrecy.Named || c.Form == secrecy.Login }

func isSecret(c secrecy.Credential) bool {
	const shortestPassword = 4
	if !c.IsReal() || redact.IsWellKnown(c.Text) || strings.HasPrefix(c.Text, redact.PlaceholderPrefix) {
		return false
	}
	if c.Certainty > secrecy.Possible {
		return true
	}
	// Only its name speaks for it, and a sentence after "password" is as a rule a label or a description.
	return len(c.Text) >= shortestPassword && !strings.Contains(c.Text, " ") && !slices.Contains(descriptions, strings.ToLower(c.Text))
}
