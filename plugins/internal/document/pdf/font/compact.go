package font

import (
	"bytes"

	"github.com/go-text/typesetting/font/cff"
	"github.com/go-text/typesetting/font/opentype"
)

// applyCompact reads the encoding of a font program in the Compact Font Format.
// The library gives the names of glyphs, but not their codes.
func applyCompact(texts *[256]string, program []byte) {
	const headerSize, cidOperator = 4, "\x0c\x1e"
	if len(program) < headerSize {
		return
	}
	names := program[headerSize:]
	_, tops := firstOfIndex(names)
	top, _ := firstOfIndex(tops)
	// A set of fonts and a CID font have no such encoding, and can make the library take much memory.
	if entry(names, 0) != 1 || entry(tops, 0) != 1 || bytes.Contains(top, []byte(cidOperator)) {
		return
	}
	// The offsets 0 and 1 stand for predefined encodings.
	offset := encodingOffset(top)
	if offset <= 1 || offset+2 > len(program) {
		return
	}
	// The library panics on some damaged fonts, which then keep the standard encoding.
	defer func() { _ = recover() }()
	parsed, err := cff.Parse(program)
	if err != nil {
		return
	}
	hasRanges := program[offset]&0x7f == 1
	entries := program[offset+2:]
	glyph := opentype.GID(1)
	for range program[offset+1] {
		size := 1
		if hasRanges {
			size = 2
		}
		if len(entries) < size {
			return
		}
		first := int(entries[0])
		last := first
		if hasRanges {
			last += int(entries[1])
		}
		for code := first; code <= last; code++ {
			setName(texts, code, parsed.GlyphName(glyph))
			glyph++
		}
		entries = entries[size:]
	}
}

// firstOfIndex returns the first item of an INDEX structure, and what follows the structure.
func firstOfIndex(data []byte) (item, rest []byte) {
	const headerSize = 3
	if len(data) < headerSize {
		return nil, nil
	}
	count, size := int(entry(data, 0)), int(data[2])
	// Offsets count from the byte before the items.
	base := headerSize + (count+1)*size - 1
	if count == 0 || size > 4 || base >= len(data) {
		return nil, nil
	}
	offset := func(i int) int {
		return int(min(int64(base)+int64(codeOf(string(data[headerSize+i*size:][:size]))), int64(len(data))))
	}
	return data[min(offset(0), offset(1)):offset(1)], data[offset(count):]
}

// encodingOffset finds the operand of the operator Encoding in a DICT structure, or returns 0.
func encodingOffset(dictionary []byte) int {
	const encodingOperator, escape, shortNumber, longNumber, fraction = 16, 12, 28, 29, 30
	operand := 0
	for len(dictionary) > 0 {
		size := 1
		switch b := int(dictionary[0]); {
		case b == encodingOperator:
			return operand
		case b == escape:
			size = 2
		case b == shortNumber, b == longNumber:
			size = min(3+2*(b-shortNumber), len(dictionary))
			operand = int(int32(codeOf(string(dictionary[1:size]))))
		case b == fraction:
			for size < len(dictionary) && dictionary[size]&0x0f != 0x0f {
				size++
			}
			size++
		case b >= 247 && len(dictionary) > 1:
			// This is right for positive numbers, and an offset is one.
			size = 2
			operand = (b-247)*256 + int(dictionary[1]) + 108
		case b >= 32:
			operand = b - 139
		}
		dictionary = dictionary[min(size, len(dictionary)):]
	}
	return 0
}
