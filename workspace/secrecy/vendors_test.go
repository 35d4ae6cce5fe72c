package secrecy

import (
	"math/rand/v2"
	"os"
	"regexp"
	"regexp/syntax"
	"strings"
	"testing"
)

func holdsCredential(text string) bool {
	for range InText(text) {
		return true
	}
	return false
}

func TestEachVendorsKeyIsFoundWhole(t *testing.T) {
	for _, v := range vendors {
		for start := range strings.FieldsSeq(v.starts) {
			key := start + strings.Repeat("R7mQ2xLp9VtK4nWz", 20)[:v.least]
			if start == jwtStart {
				key += ".eyJzdWIiOiIxIn0.R7mQ2xLp9VtK"
			}
			found := false
			for c := range InText("Use " + key + ".") {
				found = found || c.Text == key
			}
			if !found {
				t.Errorf("%s is not found", key)
			}
			if holdsCredential("Use x" + key + ".") {
				t.Errorf("%s is found inside a word", key)
			}
		}
	}
}

// sampleOf writes a random text that a pattern matches.
func sampleOf(text *strings.Builder, re *syntax.Regexp, random *rand.Rand) {
	switch re.Op {
	case syntax.OpLiteral:
		text.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		var printable []rune
		for i := 0; i < len(re.Rune); i += 2 {
			for r := max(re.Rune[i], ' '); r <= min(re.Rune[i+1], '~'); r++ {
				if r != '\\' {
					printable = append(printable, r)
				}
			}
		}
		if len(printable) > 0 {
			text.WriteRune(printable[random.IntN(len(printable))])
		}
	case syntax.OpAlternate:
		sampleOf(text, re.Sub[random.IntN(len(re.Sub))], random)
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			sampleOf(text, sub, random)
		}
	case syntax.OpRepeat:
		for range max(re.Min, min(re.Max, 40)) {
			sampleOf(text, re.Sub[0], random)
		}
	case syntax.OpPlus:
		for range 12 {
			sampleOf(text, re.Sub[0], random)
		}
	default: // It matches the empty text.
	}
}

// leftOut has the rules of gitleaks that are not followed in full, by the reason.
var leftOut = map[string]string{
	"hashes, ids, words or base64 can look the same": "clickhouse-cloud-api-secret-key facebook-access-token sourcegraph-access-token square-access-token " +
		"twilio-api-key vault-service-token jwt-base64 aws-access-token",
	"its mark is not at its start, so it is found only after a name": "authress-service-client-access-key azure-ad-client-secret hashicorp-tf-api-token maxmind-license-key",
	"it goes by the text around a value":                             "curl-auth-header curl-auth-user freemius-secret-key gitlab-session-cookie kubernetes-secret-yaml nuget-config-password",
	"it is public":                                                   "flutterwave-public-key",
	"real ones are found, but the rule also matches what is none":    "jwt private-key slack-config-access-token slack-webhook-url",
}

// Keys are made up from each rule of gitleaks that knows a key by its form alone. Its other rules go by a vendor's name nearby.
func TestKeysThatGitleaksKnowsAreFound(t *testing.T) {
	path := os.Getenv("PATCHBAY_GITLEAKS_RULES")
	if path == "" {
		t.Skip("PATCHBAY_GITLEAKS_RULES names no gitleaks.toml")
	}
	config, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	excused := map[string]bool{}
	for _, ids := range leftOut {
		for id := range strings.FieldsSeq(ids) {
			excused[id] = true
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	rules, followed := 0, 0
	for _, rule := range regexp.MustCompile(`(?m)^id = "(.*)"\n.*\nregex = '''(.*)'''`).FindAllStringSubmatch(string(config), -1) {
		if strings.Contains(rule[2], `[\w.-]{0,50}?`) {
			continue
		}
		// A rule may be lax about the letter case of a key's start, which its vendor is not.
		re, err := syntax.Parse(strings.ReplaceAll(rule[2], "(?i)", ""), syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		var missed string
		for range 20 {
			var text strings.Builder
			sampleOf(&text, re, random)
			if key := strings.TrimSuffix(strings.TrimSuffix(text.String(), `\n`), `\r`); !holdsCredential("Use " + key + " now") {
				missed = key
			}
		}
		rules++
		if missed == "" {
			followed++
		} else if !excused[rule[1]] {
			t.Errorf("%s: %.120s is not found", rule[1], missed)
		}
	}
	t.Logf("the keys of %d of %d rules are found", followed, rules)
	if followed == 0 {
		t.Error("no rule was read")
	}
}
