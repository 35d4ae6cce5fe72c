package secrecy

import (
	"iter"
	"slices"
	"strings"
	"sync"
)

// Judging a word is slow, and results of many megabytes are searched. So one quick
// pass looks for leads: the few pieces of text that each credential has in or before it.

// leadKind says what a lead is a part of.
type leadKind int

const (
	// endsName is a word that may end the name of a credential, in any letter case.
	endsName leadKind = iota
	startsKey
	inWebhook
)

type lead struct {
	text string
	kind leadKind
	// vendor is set for startsKey.
	vendor *vendor
}

const (
	gramSize = 4
	gramBits = 14
)

// leadIndex finds leads by their grams. A gram is four bytes, with letters in lower case, 1 for a digit and 0 for all else.
type leadIndex struct {
	folded [256]byte
	// buckets has, for the hash of a gram, an index into leads. The first of those is empty.
	buckets [1 << gramBits]uint8
	leads   [][]lead
}

var loadLeads = sync.OnceValue(func() *leadIndex {
	x := &leadIndex{leads: make([][]lead, 1)}
	for c := byte('a'); c <= 'z'; c++ {
		x.folded[c] = c
		x.folded[c-'a'+'A'] = c
	}
	for c := '0'; c <= '9'; c++ {
		x.folded[c] = 1
	}
	others := []string{"cookie", "code", "bearer", "basic", "begin"}
	for _, word := range slices.Concat(passwordEndings, firmEndings, looseEndings, faintNames, others) {
		x.add(word+" ", lead{text: word, kind: endsName})
		x.add(word+"1", lead{text: word, kind: endsName})
	}
	for i := range vendors {
		for start := range strings.FieldsSeq(vendors[i].starts) {
			x.add(" "+start, lead{text: start, kind: startsKey, vendor: &vendors[i]})
		}
	}
	for _, sign := range webhookSigns {
		x.add(sign, lead{text: sign, kind: inWebhook})
	}
	return x
})

// add files a lead under the gram that a text starts with.
func (x *leadIndex) add(text string, l lead) {
	var gram uint32
	for i := range gramSize {
		gram = gram<<8 | uint32(x.folded[text[i]])
	}
	bucket := &x.buckets[hashGram(gram)]
	if *bucket == 0 {
		*bucket = uint8(len(x.leads))
		x.leads = append(x.leads, nil)
	}
	if !slices.Contains(x.leads[*bucket], l) {
		x.leads[*bucket] = append(x.leads[*bucket], l)
	}
}

func hashGram(gram uint32) uint32 {
	const golden = 0x9E3779B1
	return gram * golden >> (32 - gramBits)
}

// bucket looks up the gram in the low four bytes.
func (x *leadIndex) bucket(bytes uint64) uint8 { return x.buckets[hashGram(uint32(bytes))] }

// next reads on from an offset until the last four bytes may be a lead's. gram is that of the bytes before the offset.
func (x *leadIndex) next(text string, from int, gram uint32) (end int, _ uint32) {
	// Four bytes are tested at once, since most of the time of a search is spent here.
	for ; from+gramSize <= len(text); from += gramSize {
		four := text[from : from+gramSize]
		folded := uint64(x.folded[four[0]])<<24 | uint64(x.folded[four[1]])<<16 | uint64(x.folded[four[2]])<<8 | uint64(x.folded[four[3]])
		both := uint64(gram)<<32 | folded
		if x.bucket(both>>24)|x.bucket(both>>16)|x.bucket(both>>8)|x.bucket(both) != 0 {
			break
		}
		gram = uint32(folded)
	}
	for i := from; i < len(text); i++ {
		gram = gram<<8 | uint32(x.folded[text[i]])
		if x.buckets[hashGram(gram)] != 0 {
			return i + 1, gram
		}
	}
	return -1, gram
}

// leadsIn gives each lead of a text, with its offset.
func leadsIn(text string) iter.Seq2[int, *lead] {
	return func(yield func(int, *lead) bool) {
		x := loadLeads()
		for end, gram := x.next(text, 0, 0); end >= 0; end, gram = x.next(text, end, gram) {
			leads := x.leads[x.buckets[hashGram(gram)]]
			for i := range leads {
				at := end - gramSize
				if leads[i].kind == startsKey { // Its gram starts with the byte before it.
					at++
				}
				if at >= 0 && leads[i].standsAt(text, at) && !yield(at, &leads[i]) {
					return
				}
			}
		}
	}
}

func (l *lead) standsAt(text string, at int) bool {
	end := at + len(l.text)
	switch {
	case end >= len(text):
		return false
	case l.kind == endsName:
		return !isLetter(text[end]) && strings.EqualFold(text[at:end], l.text)
	case l.kind == startsKey && at > 0 && inWord(text[at-1]):
		return false
	}
	return text[at:end] == l.text
}

func isLetter(c byte) bool       { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isAlphanumeric(c byte) bool { return isLetter(c) || '0' <= c && c <= '9' }

// inWord is true of letters, digits and the marks that names and tokens have.
func inWord(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' }

// wordAround returns the start and end of the word that has an offset in it, or that ends there.
func wordAround(text string, at int) (start, end int) {
	start, end = at, at
	for start > 0 && inWord(text[start-1]) {
		start--
	}
	for end < len(text) && inWord(text[end]) {
		end++
	}
	return start, end
}
