package font

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"codeberg.org/go-pdf/fpdf"
	"golang.org/x/text/encoding/charmap"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/object"
)

// loadSimple reads a font with one byte a character.
func loadSimple(dictionary object.Value, toUnicode *cmap, budget *format.Budget) (chars *[256]Char, scale float64) {
	chars = new([256]Char)
	texts := baseEncodingOf(dictionary, toUnicode, budget)
	applyDifferences(texts, dictionary.Get("Encoding").Get("Differences"))
	for code := range chars {
		text, found := toUnicode.text(uint32(code))
		if !found {
			text = cmp.Or(texts[code], Unknown)
		}
		chars[code].Text = Clean(text)
	}

	widths := dictionary.Get("Widths")
	if widths.Len() == 0 {
		setStandardWidths(chars, dictionary.Get("BaseFont").Text())
		return chars, 1
	}
	unit := 0.001
	isType3 := dictionary.Get("Subtype").Text() == "Type3"
	if isType3 {
		unit = dictionary.Get("FontMatrix").At(0).Float()
	}
	first := dictionary.Get("FirstChar").Int()
	missing := dictionary.Get("FontDescriptor").Get("MissingWidth")
	for code := range chars {
		chars[code].Width = unit * cmp.Or(widths.At(code-first), missing).Float()
	}
	if isType3 {
		return chars, scaleOf(chars)
	}
	return chars, 1
}

// scaleOf guesses the size of a Type 3 font, which may use any unit, from glyphs being about half as wide as high.
func scaleOf(chars *[256]Char) float64 {
	var widths []float64
	for _, char := range chars {
		if char.Width != 0 {
			widths = append(widths, math.Abs(char.Width))
		}
	}
	if len(widths) == 0 {
		return 1
	}
	slices.Sort(widths)
	median := widths[len(widths)/2]
	if 0.2 < median && median < 1.5 {
		return 1
	}
	return 2 * median
}

// baseEncodingOf returns the text that each code has unless the font says otherwise.
func baseEncodingOf(dictionary object.Value, toUnicode *cmap, budget *format.Budget) *[256]string {
	encoding := dictionary.Get("Encoding")
	base := cmp.Or(encoding.Text(), encoding.Get("BaseEncoding").Text())
	name := dictionary.Get("BaseFont").Text()
	var texts *[256]string
	switch {
	case strings.HasPrefix(name, "Symbol") && dictionary.Get("Subtype").Text() == "Type1":
		texts = tableOf(symbolEncoding)
	case strings.Contains(name, "Dingbats"):
		texts = tableOf(dingbatsEncoding)
	case base == "MacRomanEncoding":
		texts = tableOfCharmap(charmap.Macintosh)
	case base == "WinAnsiEncoding" || dictionary.Get("Subtype").Text() == "TrueType":
		texts = tableOfCharmap(charmap.Windows1252)
		texts[0x7f] = "•"
	case dictionary.Get("Subtype").Text() == "Type3":
		texts = tableOfBitmapFont(dictionary.Get("Widths"), dictionary.Get("FirstChar").Int())
	default:
		texts = tableOf(standardEncoding)
		if toUnicode.isEmpty() {
			program := dictionary.Get("FontDescriptor").Get("FontFile").Data()
			applyBuiltIn(texts, program)
			compact := dictionary.Get("FontDescriptor").Get("FontFile3").Data()
			applyCompact(texts, compact)
			budget.Release(len(program) + len(compact))
		}
	}
	return texts
}

// applyDifferences reads a list of codes and glyphs' names.
func applyDifferences(texts *[256]string, differences object.Value) {
	code := 0
	for _, item := range differences.Items() {
		if item.Kind == object.Number {
			code = item.Int()
			continue
		}
		setName(texts, code, item.Text())
		code++
	}
}

// tableOfBitmapFont guesses at a Type 3 font, whose glyphs often have numbers
// for names. A few codes above ASCII are accented letters. Many are another alphabet.
func tableOfBitmapFont(widths object.Value, first int) *[256]string {
	const firstAccented, mostAccented = 0xc0, 12
	texts := tableOfCharmap(charmap.ISO8859_1)
	clear(texts[0x7f:firstAccented])
	clear(texts[:' '])
	// TeX, the source of most such fonts, has its ligatures in one of two places.
	ligatures := []string{"ff", "fi", "fl", "ffi", "ffl"}
	copy(texts[11:], ligatures)
	copy(texts[27:], ligatures)
	used := 0
	for code := firstAccented; code < len(texts); code++ {
		if widths.At(code-first).Float() != 0 {
			used++
		}
	}
	if used > mostAccented {
		clear(texts[firstAccented:])
	}
	return texts
}

// setName gives a code the meaning of a glyph's name. An unknown name leaves the code's usual meaning.
func setName(texts *[256]string, code int, name string) {
	if code < 0 || code >= len(texts) {
		return
	}
	if text := textOfName(name); text != "" {
		texts[code] = text
	}
}

// applyBuiltIn reads lines such as "dup 12 /fi put" from the start of a Type 1 font program.
func applyBuiltIn(texts *[256]string, program []byte) {
	program, _, _ = bytes.Cut(program, []byte("eexec"))
	_, program, _ = bytes.Cut(program, []byte("/Encoding"))
	scanner := object.NewScanner(program)
	var code, name object.Value
	for {
		word, found := scanner.Next()
		if !found || word.Is("def") {
			return
		}
		if word.Is("put") && code.Kind == object.Number && name.Kind == object.Name {
			setName(texts, code.Int(), name.Text())
		}
		code, name = name, word
	}
}

// setStandardWidths measures a font that states no widths, as the 14 standard fonts need not.
func setStandardWidths(chars *[256]Char, name string) {
	family, style := "Helvetica", ""
	for _, known := range []string{"Times", "Courier"} {
		if strings.Contains(name, known) {
			family = known
		}
	}
	if strings.Contains(name, "Bold") {
		style += "B"
	}
	if containsAny(name, "Italic", "Oblique") {
		style += "I"
	}
	metrics := fpdf.New("", "", "", "")
	metrics.SetFont(family, style, 1)
	for code := range chars {
		for _, r := range chars[code].Text {
			b, known := charmap.Windows1252.EncodeRune(r)
			if !known {
				b = 'n'
			}
			chars[code].Width += float64(metrics.GetStringSymbolWidth(string([]byte{b}))) / 1000
		}
	}
}
