package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/redact/escaped"
)

const (
	sampleSize = 4
	maxAnchor  = 16
	hashBits   = 14
)

// sieve tells quickly that a text holds no secret, however many there are.
//
// Encoders leave letters and digits alone, so a secret's longest run of those,
// its anchor, shows through any escapes. The sieve samples four bytes at steps
// so short that one sample must fall inside any anchor.
type sieve struct {
	step   int
	hashes [1 << hashBits / 64]uint64
	// anchors lists each anchor under every sample that it holds.
	anchors map[uint32][]anchor
	// scattered has all the runs of each secret whose longest is too short for an anchor.
	scattered [][]string
}

// anchor is a text to look for, and the offset of a sample in it.
type anchor struct {
	text   string
	offset int
}

func newSieve() *sieve {
	return &sieve{step: maxAnchor - sampleSize + 1, anchors: map[uint32][]anchor{}}
}

// add lets through whatever holds the text, escaped or in base64.
func (s *sieve) add(text string) {
	encoded := s.addRuns(text)
	for _, core := range base64Cores(base64.RawStdEncoding, encoded) {
		s.addRuns(core)
	}
}

// addRuns lets through whatever holds a text's letters and digits. It returns the anchor, or the text if that has none.
func (s *sieve) addRuns(text string) string {
	runs := strings.FieldsFunc(text, func(r rune) bool { return r > 'z' || !isAlphanumeric(byte(r)) })
	slices.SortStableFunc(runs, func(a, b string) int { return len(b) - len(a) })
	if len(runs) == 0 || len(runs[0]) < sampleSize {
		s.scattered = append(s.scattered, runs)
		return text
	}
	s.addAnchor(runs[0])
	return runs[0]
}

func containsAll(text []byte, runs []string) bool {
	return !slices.ContainsFunc(runs, func(run string) bool { return !bytes.Contains(text, []byte(run)) })
}

func (s *sieve) addAnchor(text string) {
	text = text[:min(len(text), maxAnchor)]
	s.step = min(s.step, len(text)-sampleSize+1)
	for offset := range len(text) - sampleSize + 1 {
		sample := binary.LittleEndian.Uint32([]byte(text[offset:]))
		word, bit := hash(sample)
		s.hashes[word] |= bit
		s.anchors[sample] = append(s.anchors[sample], anchor{text, offset})
	}
}

func hash(sample uint32) (word uint32, bit uint64) {
	const golden = 0x9E3779B1
	h := sample * golden >> (32 - hashBits)
	return h / 64, 1 << (h % 64)
}

// mayHold is false only for a text that holds no secret.
func (s *sieve) mayHold(text []byte) bool {
	for _, runs := range s.scattered {
		if containsAll(text, runs) {
			return true
		}
	}
	step := s.step
	for at := 0; at+sampleSize <= len(text); at += step {
		sample := binary.LittleEndian.Uint32(text[at:])
		if word, bit := hash(sample); s.hashes[word]&bit != 0 && s.hasAnchor(text, at, sample) {
			return true
		}
	}
	return escapesLetters(text)
}

func (s *sieve) hasAnchor(text []byte, at int, sample uint32) bool {
	for _, a := range s.anchors[sample] {
		start := at - a.offset
		end := start + len(a.text)
		if start >= 0 && end <= len(text) && string(text[start:end]) == a.text {
			return true
		}
	}
	return false
}

// escapesLetters reports whether JSON writes a letter or digit as \u00XX, which
// would hide an anchor here and not from the reader.
func escapesLetters(text []byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for len(text) > 0 {
		// JSON inside JSON is full of backslashes, so look for the pair \u, eight places at a time.
		for len(text) > 8 {
			misses := (binary.LittleEndian.Uint64(text) ^ ones*'\\') | (binary.LittleEndian.Uint64(text[1:]) ^ ones*'u')
			if (misses-ones)&^misses&highs != 0 {
				break
			}
			text = text[8:]
		}
		places := min(8, len(text))
		for at, c := range text[:places] {
			if c == '\\' && isEscapedLetter(text[at:]) {
				return true
			}
		}
		text = text[places:]
	}
	return false
}

func isEscapedLetter(text []byte) bool {
	code, ok := escaped.HexAfter(text, `\u00`, 2)
	return ok && isAlphanumeric(byte(code))
}
