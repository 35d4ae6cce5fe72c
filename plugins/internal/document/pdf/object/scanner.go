package object

import (
	"bytes"
	"strings"
)

// These limits bound one value. Past them the scanner stops.
const (
	maxDepth  = 64
	maxItems  = 400_000
	maxString = 4 << 20
)

// Scanner reads values and keywords from PDF syntax. It is lenient, as viewers are.
type Scanner struct {
	data []byte
	at   int
	// file is nil in content streams, which have no references.
	file *File
	// decrypt is nil unless strings are encrypted.
	decrypt func([]byte) []byte
	// items counts the parts of the last value.
	items int
	// TooComplex is set when a value has exceeded the limits.
	TooComplex bool
}

// NewScanner reads a content stream or a character map.
func NewScanner(data []byte) *Scanner { return &Scanner{data: data} }

// Next returns the next value, or false at the end.
func (s *Scanner) Next() (Value, bool) {
	s.items = 0
	return s.value(0)
}

// next returns null at the end.
func (s *Scanner) next() Value {
	v, _ := s.Next()
	return v
}

func isSpace(c byte) bool {
	return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t' || c == '\f' || c == 0)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func endsWord(c byte) bool {
	switch c {
	case '(', ')', '<', '>', '[', ']', '{', '}', '/', '%':
		return true
	}
	return isSpace(c)
}

// peek returns 0 past the end.
func (s *Scanner) peek(ahead int) byte {
	if s.at+ahead < len(s.data) {
		return s.data[s.at+ahead]
	}
	return 0
}

func (s *Scanner) skipSpace() {
	inComment := false
	for ; s.at < len(s.data); s.at++ {
		switch c := s.data[s.at]; {
		case c == '%':
			inComment = true
		case c == '\n' || c == '\r':
			inComment = false
		case !inComment && !isSpace(c):
			return
		}
	}
}

func (s *Scanner) value(depth int) (Value, bool) {
	s.items++
	if depth > maxDepth || s.items > maxItems {
		s.TooComplex = true
	}
	s.skipSpace()
	if s.at >= len(s.data) || s.TooComplex {
		return Value{}, false
	}
	switch c := s.data[s.at]; {
	case isDigit(c) || c == '-' || c == '+' || c == '.':
		return s.numberOrReference(), true
	case c == '/':
		s.at++
		return Value{Kind: Name, text: unescapeName(s.word())}, true
	case c == '(':
		return s.stringOf(s.literal()), true
	case c == '[':
		s.at++
		return Value{Kind: Array, parts: &parts{file: s.file, items: s.until("]", depth)}}, true
	case c == '<' && s.peek(1) == '<':
		s.at += 2
		return s.dictionaryOf(s.until(">>", depth)), true
	case c == '<':
		s.at++
		return s.stringOf(s.hexadecimal()), true
	case c == '>' && s.peek(1) == '>':
		s.at += 2
		return Value{Kind: Keyword, text: ">>"}, true
	case endsWord(c):
		s.at++
		return Value{Kind: Keyword, text: string(s.data[s.at-1 : s.at])}, true
	}
	word := s.word()
	if string(word) == "null" {
		return Value{}, true
	}
	return Value{Kind: Keyword, text: string(word)}, true
}

func (s *Scanner) word() []byte {
	start := s.at
	for s.at < len(s.data) && !endsWord(s.data[s.at]) {
		s.at++
	}
	return s.data[start:s.at]
}

// until reads values up to a closing keyword.
func (s *Scanner) until(closing string, depth int) (items []Value) {
	for {
		item, found := s.value(depth + 1)
		if !found || item.Is(closing) || item.Is("endobj") {
			return items
		}
		items = append(items, item)
	}
}

func (s *Scanner) dictionaryOf(items []Value) Value {
	entries := make(map[string]Value, len(items)/2)
	for i := 0; i+1 < len(items); i++ {
		if items[i].Kind == Name {
			entries[items[i].text] = items[i+1]
			i++
		}
	}
	// A map takes far more memory than its items.
	s.items += 6
	return Value{Kind: Dictionary, parts: &parts{file: s.file, entries: entries}}
}

func (s *Scanner) numberOrReference() Value {
	number := Value{Kind: Number, number: s.number()}
	if s.file == nil {
		return number
	}
	after := s.at
	s.skipSpace()
	if isDigit(s.peek(0)) {
		s.number()
		s.skipSpace()
		if s.peek(0) == 'R' && endsWord(s.peek(1)) {
			s.at++
			number.Kind = reference
			return number
		}
	}
	s.at = after
	return number
}

func (s *Scanner) number() float64 {
	sign := 1.0
	for ; s.peek(0) == '-' || s.peek(0) == '+'; s.at++ {
		if s.peek(0) == '-' {
			sign = -1
		}
	}
	value := 0.0
	for ; isDigit(s.peek(0)); s.at++ {
		value = min(10*value+float64(s.peek(0)-'0'), 1e18)
	}
	if s.peek(0) == '.' {
		s.at++
		for unit := 0.1; isDigit(s.peek(0)); unit /= 10 {
			value += unit * float64(s.peek(0)-'0')
			s.at++
		}
	}
	return sign * value
}

func (s *Scanner) stringOf(text []byte) Value {
	if s.decrypt != nil {
		text = s.decrypt(text)
	}
	return Value{Kind: String, text: string(text)}
}

// literal reads a string in parentheses.
func (s *Scanner) literal() []byte {
	var text []byte
	open := 1
	for s.at++; s.at < len(s.data) && len(text) < maxString; {
		c := s.data[s.at]
		s.at++
		switch c {
		case '\\':
			text = s.appendEscape(text)
			continue
		case '(':
			open++
		case ')':
			open--
		}
		if open == 0 {
			return text
		}
		text = append(text, c)
	}
	s.TooComplex = len(text) >= maxString
	return text
}

// appendEscape reads what follows a backslash.
func (s *Scanner) appendEscape(text []byte) []byte {
	var octal byte
	digits := 0
	for ; digits < 3 && '0' <= s.peek(0) && s.peek(0) <= '7'; digits++ {
		octal = octal<<3 | (s.peek(0) - '0')
		s.at++
	}
	if digits > 0 || s.at == len(s.data) {
		return append(text, octal)
	}
	c := s.peek(0)
	s.at++
	if c == '\r' && s.peek(0) == '\n' {
		s.at++
	}
	if c == '\r' || c == '\n' {
		return text
	}
	if i := strings.IndexByte("nrtbf", c); i >= 0 {
		c = "\n\r\t\b\f"[i]
	}
	return append(text, c)
}

// hexadecimal reads digits up to a closing angle bracket.
func (s *Scanner) hexadecimal() []byte {
	var text []byte
	isHigh := true
	for s.at < len(s.data) {
		c := s.data[s.at]
		s.at++
		if c == '>' {
			break
		}
		digit, valid := hexDigit(c)
		if !valid {
			continue
		}
		if isHigh {
			text = append(text, digit<<4)
		} else {
			text[len(text)-1] |= digit
		}
		isHigh = !isHigh
	}
	return text
}

func hexDigit(c byte) (digit byte, valid bool) {
	if isDigit(c) {
		return c - '0', true
	}
	lower := c | 0x20
	return lower - 'a' + 10, 'a' <= lower && lower <= 'f'
}

func unescapeName(word []byte) string {
	if bytes.IndexByte(word, '#') < 0 {
		return string(word)
	}
	var name []byte
	for i := 0; i < len(word); i++ {
		c := word[i]
		if c == '#' && i+2 < len(word) {
			high, highValid := hexDigit(word[i+1])
			low, lowValid := hexDigit(word[i+2])
			if highValid && lowValid {
				c = high<<4 | low
				i += 2
			}
		}
		name = append(name, c)
	}
	return string(name)
}

// SkipImage passes over the data of an inline image, which follows the operator ID.
// The data has no stated length, so it ends at the first EI that plain text follows.
func (s *Scanner) SkipImage() {
	// Data in ASCII85 is all plain text, but has an end mark of its own.
	header := s.data[max(0, s.at-256):s.at]
	header = header[max(0, bytes.LastIndex(header, []byte("BI"))):]
	if bytes.Contains(header, []byte("/A85")) || bytes.Contains(header, []byte("/ASCII85")) {
		data, _, _ := bytes.Cut(s.data[s.at:], []byte("~"))
		s.at += len(data)
	}
	for {
		found := bytes.Index(s.data[s.at:], []byte("EI"))
		if found < 0 {
			s.at = len(s.data)
			return
		}
		s.at += found + len("EI")
		following := s.data[s.at:min(s.at+10, len(s.data))]
		isBinary := bytes.ContainsFunc(following, func(r rune) bool { return r > '~' || r == 0 || r < ' ' && !isSpace(byte(r)) })
		if isSpace(s.peek(0)) && !isBinary {
			return
		}
	}
}
