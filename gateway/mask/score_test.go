package mask_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/patchbay-mcp/patchbay/gateway/mask"
	"github.com/patchbay-mcp/patchbay/workspace/masking"
)

// sample is one text of presidio-research's data/synth_dataset_v2.json, which Microsoft publishes under the MIT licence.
type sample struct {
	Text  string `json:"full_text"`
	Spans []struct {
		Type  string `json:"entity_type"`
		Start int    `json:"start_position"`
		End   int    `json:"end_position"`
	} `json:"spans"`
}

var presidioKinds = map[string]masking.Kind{
	"CREDIT_CARD": masking.Cards, "IBAN_CODE": masking.IBANs, "EMAIL_ADDRESS": masking.Emails, "US_SSN": masking.SSNs, "PHONE_NUMBER": masking.Phones,
}

// labelled returns the sample's spans. Its offsets count characters.
func (s sample) labelled() map[mask.Finding]bool {
	labels := map[mask.Finding]bool{}
	characters := []rune(s.Text)
	for _, span := range s.Spans {
		if kind, ok := presidioKinds[span.Type]; ok {
			labels[mask.Finding{Kind: kind, Start: len(string(characters[:span.Start])), End: len(string(characters[:span.End]))}] = true
		}
	}
	return labels
}

// A finding counts only if its kind, start and end are all those of a label.
func TestScoreOnPresidioResearch(t *testing.T) {
	path := os.Getenv("PATCHBAY_PRESIDIO_SET")
	if path == "" {
		t.Skip("PATCHBAY_PRESIDIO_SET names no copy of synth_dataset_v2.json")
	}
	var samples []sample
	if err := json.Unmarshal(readFile(t, path), &samples); err != nil {
		t.Fatal(err)
	}
	m := newMasker(t, masking.Kinds)
	labelled, found, right := map[masking.Kind]int{}, map[masking.Kind]int{}, map[masking.Kind]int{}
	for _, s := range samples {
		labels := s.labelled()
		for label := range labels {
			labelled[label.Kind]++
		}
		for _, f := range m.Findings(s.Text) {
			found[f.Kind]++
			if labels[f] {
				right[f.Kind]++
				delete(labels, f)
			} else {
				t.Logf("false %s: %q", f.Kind, s.Text[max(0, f.Start-30):f.End])
			}
		}
		for label := range labels {
			t.Logf("missed %s: %q", label.Kind, s.Text[max(0, label.Start-30):label.End])
		}
	}
	for _, kind := range masking.Kinds[1:] {
		recall := float64(right[kind]) / float64(labelled[kind])
		precision := float64(right[kind]) / float64(found[kind])
		t.Logf("%s: %d labelled, recall %.3f, precision %.3f", kind, labelled[kind], recall, precision)
		least := 0.95
		if kind == masking.Phones {
			least = 0.75
		}
		if right[kind] == 0 || recall < least || precision < least {
			t.Errorf("%s score below %.2f", kind, least)
		}
	}
	if found[masking.Secrets] > 0 {
		t.Error("the set has no secrets, but some were found")
	}
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func filesOf(t testing.TB, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern)
		if len(found) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		paths = append(paths, found...)
	}
	return paths
}

func checkNoFindings(t *testing.T, paths []string) {
	m := newMasker(t, []masking.Kind{masking.Secrets, masking.Cards})
	for _, path := range paths {
		text := string(readFile(t, path))
		for _, f := range m.Findings(text) {
			t.Errorf("%s: found %s at the end of %q", path, f.Kind, text[max(0, f.Start-40):f.End])
		}
	}
}

func TestNoFalseFindingsInTheManual(t *testing.T) {
	checkNoFindings(t, filesOf(t, "../../*.md", "../../docs/*.md"))
}

func TestNoFalseFindingsInRealTools(t *testing.T) {
	folder := os.Getenv("PATCHBAY_REAL_TOOLS")
	if folder == "" {
		t.Skip("PATCHBAY_REAL_TOOLS names no folder of tool lists")
	}
	checkNoFindings(t, filesOf(t, filepath.Join(folder, "*.json")))
}
