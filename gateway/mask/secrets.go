package mask

import (
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/redact"
	"github.com/patchbay-mcp/patchbay/workspace/secrecy"
)

// descriptions are what schemas, forms and manuals put after the name of a credential.
var descriptions = []string{"string", "str", "text", "required", "optional", "hidden", "masked", "value", "write-only", "undefined", "include", "same-origin"}

// appendSecrets also reports whether the text has the name of a credential, or a login, whatever the value.
func appendSecrets(spans []span, text string) (_ []span, namesSecret bool) {
	for c := range secrecy.Candidates(text) {
		namesSecret = namesSecret || isPassword(c)
		if isSecret(c) {
			spans = append(spans, span{c.At, c.At + len(c.Text), secret})
		}
	}
	return spans, namesSecret
}

// appendPasswords finds only the secrets that people may have chosen, which can hold any character.
func appendPasswords(spans []span, text string) []span {
	for c := range secrecy.Candidates(text) {
		if isPassword(c) && isSecret(c) {
			spans = append(spans, span{c.At, c.At + len(c.Text), secret})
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
