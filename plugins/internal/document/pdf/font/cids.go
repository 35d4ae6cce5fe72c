package font

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/binary"

	"golang.org/x/image/font/sfnt"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/object"
)

// collections has the character of each CID in Adobe's Chinese, Japanese and
// Korean collections, as two bytes. data/build.py writes the files.
//
//go:embed data/*.gz
var collections embed.FS

// meaningOfCIDs returns what the glyphs of a font without a ToUnicode map stand for, with 0 for unknown.
func meaningOfCIDs(descendant object.Value, budget *format.Budget) func(cid uint32) rune {
	if table := collection(descendant.Get("CIDSystemInfo").Get("Ordering").Text(), budget); table != nil {
		return func(cid uint32) rune { return rune(entry(table, cid)) }
	}
	runes := runesOfGlyphs(descendant.Get("FontDescriptor").Get("FontFile2"), budget)
	glyphs := descendant.Get("CIDToGIDMap").Data()
	return func(cid uint32) rune {
		if glyphs != nil {
			cid = uint32(entry(glyphs, cid))
		}
		return runes[cid]
	}
}

func entry(table []byte, index uint32) uint16 {
	if int64(index) >= int64(len(table)/2) {
		return 0
	}
	return binary.BigEndian.Uint16(table[2*index:])
}

// collection returns nil for a name that is not one of Adobe's.
func collection(name string, budget *format.Budget) []byte {
	packed, err := collections.ReadFile("data/" + name + ".gz")
	if err != nil {
		return nil
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil
	}
	table, _ := budget.ReadAll(unpacked) // The budget remembers a failure.
	return table
}

// runesOfGlyphs reverses the character map of an embedded TrueType font.
func runesOfGlyphs(stream object.Value, budget *format.Budget) map[uint32]rune {
	program := stream.Data()
	defer budget.Release(len(program))
	parsed, err := sfnt.Parse(program)
	if err != nil {
		return nil
	}
	runes := map[uint32]rune{}
	var buffer sfnt.Buffer
	// Going down lets the plainest character win where several share a glyph.
	for r := rune(0xfffc); r >= ' '; r-- {
		if glyph, err := parsed.GlyphIndex(&buffer, r); err == nil && glyph != 0 {
			runes[uint32(glyph)] = r
		}
	}
	_ = budget.Hold(len(runes) * rangeSize / 4) // The budget remembers a failure.
	return runes
}
