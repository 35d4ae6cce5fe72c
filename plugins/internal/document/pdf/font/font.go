// Package font turns the strings that a PDF page shows into characters with widths.
package font

import (
	"iter"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/object"
)

// Unknown is the text of a glyph whose font does not say what it means.
const Unknown = "\ufffd"

// Char is one glyph of a string.
type Char struct {
	// Text may be several letters, as for a ligature, or none.
	Text string
	// Width is the advance, as a share of the font size.
	Width float64
	// TakesWordSpacing marks the single byte 32, to which the operator Tw applies.
	TakesWordSpacing bool
}

// Font is a font of a page.
type Font struct {
	Bold, Monospace, Vertical bool
	// Scale is how large the glyphs are at size 1. Only Type 3 fonts differ from 1.
	Scale float64

	// A font has either one byte a character, or codes that composite decodes.
	simple    *[256]Char
	composite *composite
}

// Load reads a font's dictionary. A missing or damaged one gives a plain Latin font.
func Load(dictionary object.Value, budget *format.Budget) *Font {
	const fontSize = 12 << 10
	_ = budget.Hold(fontSize) // The budget remembers a failure.
	f := &Font{Scale: 1}
	toUnicode := parseCMap(dictionary.Get("ToUnicode"), budget)
	descriptor := dictionary.Get("FontDescriptor")
	if dictionary.Get("Subtype").Text() == "Type0" {
		f.composite = loadComposite(dictionary, toUnicode, budget)
		f.Vertical = f.composite.vertical
		descriptor = f.composite.descendant.Get("FontDescriptor")
	} else {
		f.simple, f.Scale = loadSimple(dictionary, toUnicode, budget)
	}
	name := strings.ToLower(dictionary.Get("BaseFont").Text() + " " + descriptor.Get("FontName").Text())
	f.Bold = containsAny(name, "bold", "black", "heavy", "-demi", "-medi ", "cmbx", "sfbx")
	f.Monospace = containsAny(name, "courier", "consolas", "menlo", "monl", "cmtt", "sftt", "typewriter", "inconsolata") ||
		strings.Contains(name, "mono") && !strings.Contains(name, "monotype")
	return f
}

// Chars yields the glyphs of a string.
func (f *Font) Chars(codes string) iter.Seq[Char] {
	return func(yield func(Char) bool) {
		for codes != "" {
			var char Char
			size := 1
			if f.simple != nil {
				char = f.simple[codes[0]]
			} else {
				char, size = f.composite.next(codes)
			}
			char.TakesWordSpacing = size == 1 && codes[0] == ' '
			if !yield(char) {
				return
			}
			codes = codes[size:]
		}
	}
}

func containsAny(text string, words ...string) bool {
	for _, word := range words {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

// Clean spells out ligatures and other presentation forms, makes every space
// plain, and drops control characters.
func Clean(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var clean strings.Builder
	for _, r := range text {
		switch {
		case unicode.IsSpace(r):
			clean.WriteByte(' ')
		case r == '\u00ad':
			clean.WriteByte('-')
		case r == '\uf0b7' || r == '\uf0a7':
			// Word draws its bullets with these private codes of symbol fonts.
			clean.WriteRune('•')
		case unicode.IsControl(r) || r == '\ufeff' || r == '\u200b' || r == '\uffff':
		case isPresentationForm(r):
			clean.WriteString(norm.NFKC.String(string(r)))
		default:
			clean.WriteRune(r)
		}
	}
	return clean.String()
}

// isPresentationForm covers ligatures, the shapes of Arabic letters, and the radicals that fonts give for Chinese characters.
func isPresentationForm(r rune) bool {
	return 0xfb00 <= r && r <= 0xfdff || 0xfe70 <= r && r <= 0xfefc || 0x2f00 <= r && r <= 0x2fdf
}
