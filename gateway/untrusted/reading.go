package untrusted

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/workspace"
)

const (
	// A text with more spaces or words than a field has could give instructions, and counts as prose.
	mostSpacesInField = 3
	mostWordsInField  = 8
	// mostWordsGiven bounds the arguments that are remembered, which are names and not messages.
	mostWordsGiven = 16

	// recipients names the fields that say whom the account deals with, as against who wrote to it.
	recipients vocabulary = " to cc bcc recipient recipients participants attendees members shared "
	// senders names the fields that whoever writes fills in for themselves, as in reply_to.
	senders vocabulary = " reply from "
)

// Read returns what is remembered of a call and its result. outside says that strangers can write in the result.
func Read(source string, arguments, result jsontext.Value, outside bool) workspace.Reading {
	r := reader{outside: outside, seen: map[leaf]bool{}, given: set{}, listed: set{}, links: set{}, fieldLinks: set{}}
	for _, v := range valuesOf(arguments) {
		r.give(v)
	}
	walk(result, "", 0, r.take)
	return workspace.Reading{
		Source: source, Outside: outside, Opaque: r.opaque,
		Given: r.given.sorted(), Listed: r.listed.sorted(),
		Prose: joinPieces(r.prose), Fields: joinPieces(r.fields), Links: r.links.sorted(), FieldLinks: r.fieldLinks.sorted(),
	}
}

type set map[string]bool

func (s set) sorted() []string { return slices.Sorted(maps.Keys(s)) }

// reader gathers the parts of a workspace.Reading.
type reader struct {
	outside, opaque bool
	// seen spares the second copy of a result that has its data as text too.
	seen                             map[leaf]bool
	given, listed, links, fieldLinks set
	prose, fields                    []string
}

func (r *reader) give(v value) {
	if countWords(v.words) <= mostWordsGiven {
		r.given[v.key()] = true
	}
	if v.address.kind == link && v.isWhole {
		r.given[siteKey(v.address)] = true
	}
}

// siteKey stands for a link's site among the given values. No value has such a key.
func siteKey(a address) string { return "site: " + a.site() }

func (r *reader) take(l leaf) {
	if r.seen[l] {
		return
	}
	r.seen[l] = true
	if isBinary(l) {
		r.opaque = r.outside
		return
	}
	addresses := addressesIn(l.text)
	if !r.outside {
		r.takeOwn(l, addresses)
		return
	}
	words := wordsOf(l.text)
	if words == "" {
		return
	}
	listsPeople := len(addresses) > 0 && recipients.hasWordOf(l.name)
	if !isField(l.text, words, addresses, listsPeople) {
		r.prose = append(r.prose, words)
		addLinks(r.links, addresses)
		return
	}
	r.fields = append(r.fields, words)
	addLinks(r.fieldLinks, addresses)
	if listsPeople && !senders.hasWordOf(l.name) {
		r.list(addresses)
	}
}

// takeOwn notes the addresses in a field of the owner's own data.
func (r *reader) takeOwn(l leaf, addresses []address) {
	if len(addresses) > 0 && isField(l.text, wordsOf(l.text), addresses, true) {
		r.list(addresses)
	}
}

// list leaves out what the call itself supplied, since a tool that only repeats an address does not vouch for it.
func (r *reader) list(addresses []address) {
	for _, a := range addresses {
		if !r.given[a.text] {
			r.listed[a.text] = true
		}
	}
}

func addLinks(links set, addresses []address) {
	for _, a := range addresses {
		if a.kind == link {
			links[a.text] = true
		}
	}
}

// isField reports whether a text is too short to instruct: a name, an address, or several addresses.
// Only a list of people has room for a name with each address, or a page with many links would pass for a field.
func isField(text, words string, addresses []address, listsPeople bool) bool {
	if _, isAddress := wholeAddress(text); isAddress {
		return true
	}
	otherWords := countWords(words)
	for _, a := range addresses {
		otherWords -= countWords(wordsOf(a.text))
	}
	texts := max(len(addresses), 1)
	mostWords := mostWordsInField
	if listsPeople {
		mostWords *= texts
	}
	return strings.Count(strings.TrimSpace(text), " ") <= mostSpacesInField*texts && otherWords <= mostWords
}

// isBinary reports whether a leaf is the base64 of a picture, a sound or a file, whose words cannot be read here.
func isBinary(l leaf) bool {
	const shortestFile = 64
	return (l.name == "data" || l.name == "blob") && !l.isName && len(l.text) >= shortestFile && !strings.ContainsFunc(l.text, isNotBase64)
}

func isNotBase64(c rune) bool {
	isAlphanumeric := 'A' <= c && c <= 'Z' || 'a' <= c && c <= 'z' || '0' <= c && c <= '9'
	return !isAlphanumeric && !strings.ContainsRune("+/-_=\r\n", c)
}
