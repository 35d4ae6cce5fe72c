// Package escaped reads text through its escapes, and keeps track of where each byte came
// from. What is found in the plain text can then be replaced in the original.
package escaped

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Scheme is a way to write a character as a sequence that starts with a mark.
type Scheme struct {
	Mark byte
	// Read appends what the sequence at the start of src stands for, and returns
	// its length. A mark that starts no sequence stands for itself.
	Read func(dst, src []byte) (_ []byte, width int)
}

var (
	// Backslashes are the escapes of JSON.
	Backslashes = Scheme{'\\', readBackslash}
	// Percents are the escapes of URLs.
	Percents = Scheme{'%', readPercent}
)

// Undo returns text without one level of escapes. Text that has no mark is not copied.
func (s Scheme) Undo(text []byte) []byte {
	at := bytes.IndexByte(text, s.Mark)
	if at < 0 {
		return text
	}
	plain := make([]byte, 0, len(text))
	for ; at >= 0; at = bytes.IndexByte(text, s.Mark) {
		var width int
		plain, width = s.Read(append(plain, text[:at]...), text[at:])
		text = text[at+width:]
	}
	return append(plain, text...)
}

// Cursor turns offsets in a text into those in what Undo makes of it, and back. It only
// moves forward, and never stops inside an escape.
type Cursor struct {
	scheme         Scheme
	text           []byte
	escaped, plain int
	scratch        [utf8.UTFMax]byte
}

// Cursor returns one at the start of a text that has escapes.
func (s Scheme) Cursor(text []byte) *Cursor { return &Cursor{scheme: s, text: text} }

// Escaped returns the offset in the text of an offset in its plain form.
func (c *Cursor) Escaped(plain int) int {
	c.advance(len(c.text), plain)
	return c.escaped
}

// Plain returns the offset in the plain form of an offset in the text.
func (c *Cursor) Plain(escaped int) int {
	c.advance(escaped, math.MaxInt)
	return c.plain
}

// advance moves on until it has reached one of the two offsets.
func (c *Cursor) advance(escaped, plain int) {
	for c.escaped < escaped && c.plain < plain {
		room := min(escaped-c.escaped, plain-c.plain)
		at := bytes.IndexByte(c.text[c.escaped:][:room], c.scheme.Mark)
		if at < 0 {
			c.escaped += room
			c.plain += room
			return
		}
		read, width := c.scheme.Read(c.scratch[:0], c.text[c.escaped+at:])
		c.escaped += at + width
		c.plain += at + len(read)
	}
}

// HexAfter reads a prefix and a number of hexadecimal digits from the start of src.
func HexAfter(src []byte, prefix string, digits int) (code rune, ok bool) {
	if len(src) < len(prefix)+digits || string(src[:len(prefix)]) != prefix {
		return 0, false
	}
	n, err := strconv.ParseUint(string(src[len(prefix):][:digits]), 16, 16)
	return rune(n), err == nil
}

func readBackslash(dst, src []byte) (_ []byte, width int) {
	const letters, meanings = `"\/'bfnrt`, "\"\\/'\b\f\n\r\t"
	if len(src) > 1 {
		if i := strings.IndexByte(letters, src[1]); i >= 0 {
			return append(dst, meanings[i]), 2
		}
	}
	first, ok := HexAfter(src, `\u`, 4)
	if !ok {
		return append(dst, '\\'), 1
	}
	second, _ := HexAfter(src[6:], `\u`, 4)
	if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
		return utf8.AppendRune(dst, pair), 12
	}
	return utf8.AppendRune(dst, first), 6
}

func readPercent(dst, src []byte) (_ []byte, width int) {
	code, ok := HexAfter(src, "%", 2)
	if !ok {
		return append(dst, '%'), 1
	}
	return append(dst, byte(code)), 3
}
