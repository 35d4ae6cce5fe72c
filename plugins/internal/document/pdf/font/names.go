package font

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"
)

// glyphList is the Adobe Glyph List, in lines such as "Aacute;00C1".
//
//go:embed data/glyphs.txt
var glyphList string

var glyphCodes = sync.OnceValue(func() map[string]string {
	// TeX's fonts use these names besides.
	codes := map[string]string{
		"angbracketleft": "27E8", "angbracketright": "27E9", "bardbl": "2016", "prime": "2032", "lscript": "2113",
		"negationslash": "0338", "epsilon1": "03F5", "dotlessj": "0237", "visiblespace": "2423", "mapsto": "21A6",
		"summationdisplay": "2211", "summationtext": "2211", "productdisplay": "220F", "producttext": "220F",
		"integraldisplay": "222B", "integraltext": "222B", "circlecopyrt": "25EF", "triangleright": "25B7",
	}
	for line := range strings.Lines(glyphList) {
		name, code, _ := strings.Cut(strings.TrimSpace(line), ";")
		codes[name] = code
	}
	return codes
})

// textOfName reads names such as "Aacute", "uni00C1", "f_i" and "one.oldstyle". It returns nothing for an unknown one.
func textOfName(name string) string {
	const longestName = 127
	if len(name) > longestName {
		return ""
	}
	name, _, _ = strings.Cut(name, ".")
	var text strings.Builder
	for part := range strings.SplitSeq(name, "_") {
		for _, digits := range codesOf(part) {
			code, err := strconv.ParseUint(digits, 16, 21)
			if err != nil {
				return ""
			}
			text.WriteRune(rune(code))
		}
	}
	return text.String()
}

// codesOf returns the code points of one part of a name, in hexadecimal.
func codesOf(name string) (codes []string) {
	// Small capitals and old-style digits are listed with private codes, and TeX adds a size to its brackets.
	for _, variant := range []string{"small", "oldstyle", "big", "Big", "bigg", "Bigg"} {
		plain, isVariant := strings.CutSuffix(name, variant)
		if isVariant && glyphCodes()[plain] != "" {
			name = plain
		}
	}
	if listed, found := glyphCodes()[name]; found {
		return strings.Fields(listed)
	}
	if digits, found := strings.CutPrefix(name, "uni"); found {
		for ; len(digits) >= 4; digits = digits[4:] {
			codes = append(codes, digits[:4])
		}
		return codes
	}
	if digits, found := strings.CutPrefix(name, "u"); found && len(digits) >= 4 {
		return []string{digits}
	}
	return nil
}
