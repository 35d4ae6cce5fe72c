package font

import (
	"cmp"
	"slices"
	"sort"
	"unicode/utf16"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/object"
)

const (
	// rangeSize is about what a range takes in memory.
	rangeSize = 96
	// maxText is the most bytes of UTF-16 that one glyph stands for.
	maxText = 64
	// maxSpaces is far more ranges of valid codes than a real map has.
	maxSpaces = 32
)

// span gives a value to the codes from first to last.
type span[T any] struct {
	first, last uint32
	value       T
}

// spans is a sorted list, so that a range of millions of codes costs no more than one code.
type spans[T any] []span[T]

func (s spans[T]) sort() {
	slices.SortStableFunc(s, func(a, b span[T]) int { return cmp.Compare(a.first, b.first) })
}

// find returns the value for a code, and how far the code is into its span.
func (s spans[T]) find(code uint32) (value T, offset uint32, found bool) {
	// A few spans before the nearest are tried too, since spans may overlap.
	const lookBack = 16
	after := sort.Search(len(s), func(i int) bool { return s[i].first > code })
	for i := after - 1; i >= max(0, after-lookBack); i-- {
		if code <= s[i].last {
			return s[i].value, code - s[i].first, true
		}
	}
	return value, 0, false
}

// cmap is a character map: it gives codes a text, or the number of a glyph (a CID).
type cmap struct {
	// spaces are the ranges of valid codes, as pairs of strings that are as long as the codes.
	spaces [][2]string
	// texts holds UTF-16.
	texts spans[string]
	cids  spans[uint32]
	// parent is the name of a predefined map that this one extends.
	parent string
}

func parseCMap(stream object.Value, budget *format.Budget) *cmap {
	m := &cmap{}
	data := stream.Data()
	defer budget.Release(len(data))
	scanner := object.NewScanner(data)
	section := ""
	var operands []object.Value
	for budget.Err() == nil {
		v, found := scanner.Next()
		if !found {
			break
		}
		if v.Is("usecmap") && len(operands) > 0 {
			m.parent = operands[len(operands)-1].Text()
		}
		if v.Kind == object.Keyword {
			section = v.Text()
			operands = operands[:0]
			continue
		}
		operands = append(operands, v)
		if m.add(section, operands) {
			operands = operands[:0]
			_ = budget.Hold(rangeSize * max(1, v.Len())) // The loop ends on a failure.
		}
	}
	m.texts.sort()
	m.cids.sort()
	return m
}

// add takes one entry of a section, and reports whether the operands were enough for one.
func (m *cmap) add(section string, operands []object.Value) bool {
	if len(operands) < 2 {
		return false
	}
	first := codeOf(operands[0].Text())
	last := codeOf(operands[1].Text())
	target := operands[len(operands)-1]
	switch {
	case section == "begincodespacerange":
		low, high := operands[0].Text(), operands[1].Text()
		if len(low) == len(high) && len(low) > 0 && len(low) <= 4 && len(m.spaces) < maxSpaces {
			m.spaces = append(m.spaces, [2]string{low, high})
		}
	case section == "beginbfchar":
		m.texts = append(m.texts, span[string]{first, first, target.Text()})
	case section == "begincidchar":
		m.cids = append(m.cids, span[uint32]{first, first, uint32(target.Int())})
	case len(operands) < 3:
		return false
	case section == "begincidrange":
		m.cids = append(m.cids, span[uint32]{first, last, uint32(target.Int())})
	case section == "beginbfrange" && target.Kind == object.Array:
		for i, text := range target.Items() {
			m.texts = append(m.texts, span[string]{first + uint32(i), first + uint32(i), text.Text()})
		}
	case section == "beginbfrange":
		m.texts = append(m.texts, span[string]{first, last, target.Text()})
	}
	return true
}

func (m *cmap) isEmpty() bool { return len(m.texts) == 0 }

func (m *cmap) text(code uint32) (string, bool) {
	encoded, offset, found := m.texts.find(code)
	if !found {
		// Some writers give characters as if they were CIDs.
		first, offset, found := m.cids.find(code)
		return string(rune(first + offset)), found
	}
	if encoded == "" {
		return "", true
	}
	units := unitsOf(encoded[:min(len(encoded), maxText)])
	units[len(units)-1] += uint16(offset)
	text := string(utf16.Decode(units))
	// Writers map what they do not know to one of these.
	return text, text != "\x00" && text != Unknown
}

// codeSize returns how many bytes the first code has, or 0 if the map does not say.
func (m *cmap) codeSize(codes string) int {
	for _, space := range m.spaces {
		size := len(space[0])
		matches := size <= len(codes)
		for i := 0; matches && i < size; i++ {
			matches = space[0][i] <= codes[i] && codes[i] <= space[1][i]
		}
		if matches {
			return size
		}
	}
	return 0
}

func codeOf(bytes string) (code uint32) {
	for i := range len(bytes) {
		code = code<<8 | uint32(bytes[i])
	}
	return code
}

// unitsOf reads big-endian UTF-16. An odd first byte is a unit of its own.
func unitsOf(encoded string) (units []uint16) {
	for size := 2 - len(encoded)%2; encoded != ""; size = 2 {
		units = append(units, uint16(codeOf(encoded[:size])))
		encoded = encoded[size:]
	}
	return units
}
