package font

import (
	"cmp"
	"strings"
	"sync"
	"unicode/utf16"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/object"
)

// composite is a Type 0 font. Its codes lead to CIDs, which are the glyphs of a descendant font.
type composite struct {
	descendant     object.Value
	budget         *format.Budget
	toCID          *cmap
	toUnicode      *cmap
	vertical       bool
	widths         spans[float64]
	defaultWidth   float64
	predefinedName string
	// charset is set if the codes are text in a well-known character set.
	charset encoding.Encoding
	// runeOfCID is the last resort, and loads its table when first called.
	runeOfCID func() func(cid uint32) rune
	known     map[string]Char
}

func loadComposite(dictionary object.Value, toUnicode *cmap, budget *format.Budget) *composite {
	c := &composite{budget: budget, toUnicode: toUnicode, defaultWidth: 1, known: map[string]Char{}}
	descendants := dictionary.Get("DescendantFonts")
	c.descendant = cmp.Or(descendants.At(0), descendants)
	codes := dictionary.Get("Encoding")
	c.toCID = parseCMap(codes, budget)
	c.predefinedName = cmp.Or(codes.Text(), c.toCID.parent)
	c.charset = charsetOf(c.predefinedName)
	c.vertical = strings.HasSuffix(c.predefinedName, "V") || codes.Get("WMode").Int() == 1
	c.runeOfCID = sync.OnceValue(func() func(uint32) rune { return meaningOfCIDs(c.descendant, budget) })
	if stated := c.descendant.Get("DW"); stated.Kind == object.Number {
		c.defaultWidth = stated.Float() / 1000
	}
	c.readWidths(c.descendant.Get("W"))
	return c
}

// readWidths reads entries of the forms "first [width ...]" and "first last width".
func (c *composite) readWidths(list object.Value) {
	for i := 0; i+1 < list.Len(); i += 2 {
		first := uint32(list.At(i).Int())
		second := list.At(i + 1)
		if c.budget.Hold(rangeSize/2*max(1, second.Len())) != nil {
			return
		}
		if second.Kind != object.Array {
			c.widths = append(c.widths, span[float64]{first, uint32(second.Int()), list.At(i+2).Float() / 1000})
			i++
			continue
		}
		for j, width := range second.Items() {
			c.widths = append(c.widths, span[float64]{first + uint32(j), first + uint32(j), width.Float() / 1000})
		}
	}
	c.widths.sort()
}

// charsetOf returns the character set of a predefined map, such as 90ms-RKSJ-H.
func charsetOf(name string) encoding.Encoding {
	switch {
	case containsAny(name, "UCS2", "UTF16"):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case strings.Contains(name, "RKSJ"):
		return japanese.ShiftJIS
	case strings.HasPrefix(name, "GB"):
		return simplifiedchinese.GB18030
	case strings.Contains(name, "B5"):
		return traditionalchinese.Big5
	case strings.HasPrefix(name, "KSC"):
		return korean.EUCKR
	case strings.HasPrefix(name, "EUC") || isJIS(name):
		return japanese.EUCJP
	}
	return nil
}

// isJIS tells the maps whose codes are those of EUC-JP without the high bits.
func isJIS(name string) bool { return name == "H" || name == "V" }

// next decodes the first code of a string.
func (c *composite) next(codes string) (char Char, size int) {
	size = min(c.codeSize(codes), len(codes))
	char, found := c.known[codes[:size]]
	if !found && c.budget.Hold(2*rangeSize) == nil {
		char = c.decode(codes[:size])
		c.known[strings.Clone(codes[:size])] = char
	}
	return char, size
}

func (c *composite) codeSize(codes string) int {
	if size := c.toCID.codeSize(codes); size > 0 {
		return size
	}
	lead := codes[0]
	switch {
	case c.charset == nil || isJIS(c.predefinedName):
		return 2
	case strings.HasPrefix(c.predefinedName, "Uni"):
		if utf16.IsSurrogate(rune(lead) << 8) {
			return 4
		}
		return 2
	case lead < 0x80, c.charset == japanese.ShiftJIS && 0xa0 <= lead && lead < 0xe0:
		return 1
	}
	return 2
}

func (c *composite) decode(bytes string) Char {
	code := codeOf(bytes)
	cid := code
	if first, offset, found := c.toCID.cids.find(code); found {
		cid = first + offset
	}
	text, found := c.toUnicode.text(code)
	if !found {
		text = c.textWithoutMap(bytes, cid)
	}
	width, _, found := c.widths.find(cid)
	if !found {
		width = c.defaultWidth
	}
	if c.charset != nil {
		width = c.widthInCharset(text, len(bytes))
	}
	if c.vertical {
		width = 1
	}
	return Char{Text: Clean(text), Width: width}
}

// widthInCharset estimates a width without the CID. Every collection starts with ASCII, and the rest is mostly square.
func (c *composite) widthInCharset(text string, codeSize int) float64 {
	if len(text) == 1 && codeSize == 2 {
		width, _, _ := c.widths.find(uint32(text[0]) - ' ' + 1)
		return cmp.Or(width, 0.5)
	}
	if codeSize == 1 {
		return 0.5
	}
	return c.defaultWidth
}

func (c *composite) textWithoutMap(bytes string, cid uint32) string {
	if isJIS(c.predefinedName) && len(bytes) == 2 {
		bytes = string([]byte{bytes[0] | 0x80, bytes[1] | 0x80})
	}
	if c.charset != nil {
		text, _ := c.charset.NewDecoder().String(bytes) // What is invalid becomes Unknown.
		return text
	}
	if r := c.runeOfCID()(cid); r != 0 {
		return string(r)
	}
	return Unknown
}
