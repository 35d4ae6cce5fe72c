package pdf_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// compactProgram is a font in the Compact Font Format, whose two glyphs have the codes of a and b.
const compactProgram = "\x01\x00\x04\x01" + // the header
	"\x00\x01\x01\x01\x02F" + // the font's name
	"\x00\x01\x01\x01\x07\xac\x0f\xb1\x10\xb5\x11" + // the offsets of the last three parts: 33, 38 and 42
	"\x00\x01\x01\x01\x06gamma" + // the strings
	"\x00\x00" + // no subroutines
	"\x00\x01\x87\x00\x6d" + // the glyphs' names: the first string, and fi
	"\x01\x01a\x01" + // the encoding
	"\x00\x03\x01\x01\x02\x03\x04\x0e\x0e\x0e" // the outlines

func withCompactFont(program string) []byte {
	return drawing("BT/X 10 Tf 50 700 Td(ab)Tj ET", "<</FontDescriptor<</FontFile3 6 0 R>>>>", stream("", program))
}

func TestTheEncodingOfACompactFont(t *testing.T) {
	assert.Equal(t, "γfi", mustRead(t, withCompactFont(compactProgram)).Markdown)
}

func FuzzCompactFont(f *testing.F) {
	f.Add(compactProgram)
	f.Add("\x01\x00\x04\x01" + string(make([]byte, 16)))
	f.Fuzz(func(t *testing.T, program string) { convert(t, withCompactFont(program)) })
}
