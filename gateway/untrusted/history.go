package untrusted

import (
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/workspace"
)

// source is a reading, ready to be searched.
type source struct {
	*workspace.Reading
	prose, fields passage
}

func (s *source) steering(reason string) workspace.Steering {
	return workspace.Steering{Reason: reason, Source: s.Source, ReadAt: s.At}
}

// history is what a caller has read, oldest first.
type history struct {
	sources []*source
	// These are the newest sources that are outside content, that have a picture, and that stand for what did not fit.
	lastOutside, opaque, overflow *source
	// size is the bytes of all their words.
	size int64
}

func newHistory(readings []workspace.Reading) *history {
	h := &history{}
	for i := range readings {
		r := &readings[i]
		s := &source{Reading: r, prose: passage{words: r.Prose}, fields: passage{words: r.Fields}}
		h.sources = append(h.sources, s)
		h.size += int64(len(r.Prose) + len(r.Fields))
		if r.Outside {
			h.lastOutside = s
		}
		if r.Opaque {
			h.opaque = s
		}
		if r.Overflow {
			h.overflow = s
		}
	}
	return h
}

// origin is where a caller got a value. With neither known nor a source, the value is in nothing that it has read.
type origin struct {
	// known says that the value is not from outside content, or that a person has approved it.
	known bool
	// source is the outside content that had it first.
	source          *source
	reason, excerpt string
}

// originOf goes by first sight: what the caller used before any outside content had it cannot have come from there.
func (h *history) originOf(v value, acts bool) origin {
	var inProse, inField origin
	listed := false
	for _, s := range h.sources {
		unseen := inProse.source == nil && inField.source == nil
		if has(s.Given, v.key()) && (unseen || s.Approved) {
			return origin{known: true}
		}
		if has(s.Listed, v.key()) {
			if !s.Outside {
				return origin{known: true}
			}
			listed = true
		}
		if inProse.source == nil {
			inProse = s.findInProse(v)
		}
		if inField.source == nil {
			inField = s.findInFields(v)
		}
	}
	switch {
	case !acts && h.isPlainLink(v.address):
		return origin{known: true}
	case inProse.source != nil:
		return inProse
	case listed:
		return origin{known: true}
	}
	return inField
}

// wasPicked reports whether the caller first saw a name or an id in an outside result's list, and nobody has approved it.
func (h *history) wasPicked(v value) bool {
	if v.address.kind != 0 {
		return false
	}
	listed := false
	for _, s := range h.sources {
		if has(s.Given, v.key()) && (!listed || s.Approved) {
			return false
		}
		listed = listed || s.fields.findPhrase(v.words) != nowhere
	}
	return listed
}

// isPlainLink reports whether opening a link can tell its site nothing: it is exactly as a result had it, and
// either stood in a field of its own, as in a search's results, or leads to a site that the caller chose.
func (h *history) isPlainLink(a address) bool {
	inProse, siteSeen, siteChosen := false, false, false
	for _, s := range h.sources {
		if has(s.FieldLinks, a.text) {
			return true
		}
		inProse = inProse || has(s.Links, a.text)
		siteChosen = siteChosen || has(s.Given, siteKey(a)) && (!siteSeen || s.Approved)
		siteSeen = siteSeen || findAddress(&s.prose, a) != nowhere
	}
	return inProse && siteChosen
}

func has(sorted []string, key string) bool {
	_, found := slices.BinarySearch(sorted, key)
	return found
}

func (s *source) findInProse(v value) origin {
	var at int
	if v.address.kind != 0 {
		at = findAddress(&s.prose, v.address)
	} else {
		at = findWords(&s.prose, v.words)
	}
	if at == nowhere {
		return origin{}
	}
	return origin{source: s, reason: "it is in the text of this result", excerpt: s.prose.excerpt(at)}
}

// findInFields looks only for addresses. Picking a name or an id from a list is ordinary work.
func (s *source) findInFields(v value) origin {
	if v.address.kind == 0 || !s.Outside {
		return origin{}
	}
	if at := findAddress(&s.fields, v.address); at != nowhere {
		return origin{source: s, reason: "it is in a field of this result", excerpt: s.fields.excerpt(at)}
	}
	// A page can ask for data to be sent back to its own site without naming that.
	if v.address.kind == link && has(s.Given, siteKey(v.address)) {
		return origin{source: s, reason: "it leads to the site that this result came from"}
	}
	return origin{}
}

// findAddress looks for the parts that decide who gets what is sent, since a model can put an address together.
func findAddress(p *passage, a address) int {
	const subscriberDigits = 8 // A phone number's other digits depend on where it is dialled.
	switch a.kind {
	case link:
		return p.findSpelling(a.site())
	case email:
		if p.findSpelling(a.site()) == nowhere {
			return nowhere
		}
		if at := p.findSpelling(a.text); at != nowhere {
			return at
		}
		mailbox := a.text[:strings.LastIndexByte(a.text, '@')]
		mailbox, _, _ = strings.Cut(mailbox, "+")
		return p.findSpelling(mailbox)
	case phone:
		return p.findSpelling(a.text[len(a.text)-subscriberDigits:])
	default:
		return p.findSpelling(a.text)
	}
}

// A long value is looked for as some runs of its words.
const runLength, mostRuns = 6, 16

func runsIn(words string) int { return min(countWords(words)/runLength, mostRuns) }

// findWords looks for a short value whole. A long one counts as dictated if most of some runs of its words are found.
func findWords(p *passage, text string) int {
	runs := runsIn(text)
	if p.words == "" || runs < 2 {
		return p.findPhrase(text)
	}
	words := strings.Split(text, " ")
	first, found := nowhere, 0
	for i := range runs {
		start := i * (len(words) - runLength) / (runs - 1)
		at := p.findPhrase(strings.Join(words[start:start+runLength], " "))
		if at == nowhere {
			continue
		}
		found++
		if first == nowhere {
			first = at
		}
	}
	if 2*found < runs {
		return nowhere
	}
	return first
}
