package pdf

import (
	"math"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/font"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/layout"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/object"
)

// glyphSize is about what a glyph takes in memory, with its share of the layout.
const glyphSize = 512

type textState struct {
	font                     *font.Font
	size, leading, rise      float64
	charSpacing, wordSpacing float64
	// stretch is the horizontal scaling, where 1 is none.
	stretch float64
}

func (c *canvas) operateText(operator string, args *operands) {
	switch operator {
	case "BT":
		c.startLine(identity())
	case "Tm":
		c.startLine(args.matrix())
	case "Td":
		c.moveLine(args[0].Float(), args[1].Float())
	case "TD":
		c.leading = -args[1].Float()
		c.moveLine(args[0].Float(), args[1].Float())
	case "T*":
		c.moveLine(0, -c.leading)
	case "Tf":
		c.setFont(c.resources.Get("Font").Get(args[0].Text()), args[1].Float())
	case "Tc":
		c.charSpacing = args[0].Float()
	case "Tw":
		c.wordSpacing = args[0].Float()
	case "Tz":
		c.stretch = args[0].Float() / 100
	case "TL":
		c.leading = args[0].Float()
	case "Ts":
		c.rise = args[0].Float()
	case "Tj", "TJ":
		c.show(args[0])
	case "'":
		c.moveLine(0, -c.leading)
		c.show(args[0])
	case `"`:
		c.wordSpacing = args[0].Float()
		c.charSpacing = args[1].Float()
		c.moveLine(0, -c.leading)
		c.show(args[2])
	default:
		// No operator has such bytes, so the content was garbled.
		if strings.ContainsFunc(operator, func(r rune) bool { return r < ' ' || r > '~' }) {
			c.file.Faults++
		}
	}
}

func (c *canvas) startLine(at matrix) {
	c.lineMatrix = at
	c.textMatrix = at
}

func (c *canvas) moveLine(x, y float64) { c.startLine(translation(x, y).then(c.lineMatrix)) }

func (c *canvas) setFont(dictionary object.Value, size float64) {
	loaded, found := c.fonts[dictionary.Identity()]
	if !found {
		loaded = font.Load(dictionary, c.budget)
		c.fonts[dictionary.Identity()] = loaded
	}
	c.font = loaded
	c.size = size
}

// show draws a string, or an array of strings and the distances between them.
func (c *canvas) show(operand object.Value) {
	if c.font == nil {
		c.setFont(object.Value{}, 12)
	}
	for _, item := range operand.Items() {
		if item.Kind == object.String {
			c.showString(item.Text())
		} else {
			c.advance(-item.Float() / 1000 * c.size)
		}
	}
}

func (c *canvas) advance(distance float64) {
	if c.font.Vertical {
		c.textMatrix = translation(0, distance).then(c.textMatrix)
	} else {
		c.textMatrix = translation(distance*c.stretch, 0).then(c.textMatrix)
	}
}

func (c *canvas) showString(codes string) {
	m := matrix{c.size * c.stretch, 0, 0, c.size, 0, 0}.then(c.textMatrix).then(c.transform)
	forward := 1.0
	if c.font.Vertical {
		// The text runs down, as if it were turned to the right.
		m = matrix{0, -1, 1, 0, 0, 0}.then(m)
		forward = -1
	}
	length := math.Hypot(m.a, m.b)
	glyph := layout.Glyph{
		Size:  math.Abs(m.a*m.d-m.b*m.c) / length * c.font.Scale,
		Angle: layout.AngleOf(m.a, m.b),
		Bold:  c.font.Bold, Monospace: c.font.Monospace,
	}
	// Modest spacing between letters belongs to them. More than that is how some writers separate words.
	tracking := 0.0
	if share := c.charSpacing / c.size / c.font.Scale; 0 < share && share < 0.15 {
		tracking = c.charSpacing / c.size
	}
	for char := range c.font.Chars(codes) {
		glyph.Text = char.Text
		glyph.At = c.textMatrix.then(c.transform).apply(0, c.rise)
		glyph.Width = max(0, char.Width+tracking) * length
		if !c.add(glyph) {
			return
		}
		distance := forward*char.Width*c.size + c.charSpacing
		if char.TakesWordSpacing {
			distance += c.wordSpacing
		}
		c.advance(distance)
	}
}

// add keeps a glyph if it is on the page, and reports whether the budget allows more.
func (c *canvas) add(glyph layout.Glyph) bool {
	const largest = 1e5
	hasSize := glyph.Size > 0.01 && glyph.Size < largest && glyph.Width < largest
	if !hasSize || !c.bounds.isNear(glyph.At, glyph.Size) {
		return true
	}
	if !c.hold(glyphSize + 4*len(glyph.Text)) {
		return false
	}
	if glyph.Text == font.Unknown {
		c.unknown++
	}
	c.glyphs = append(c.glyphs, glyph)
	return true
}

// mark is an open stretch of marked content, which may state the text that its glyphs stand for.
type mark struct {
	firstGlyph int
	actualText object.Value
}

func (c *canvas) beginMark(properties object.Value) {
	if properties.Kind == object.Name {
		properties = c.resources.Get("Properties").Get(properties.Text())
	}
	text := properties.Get("ActualText")
	if text.Kind != object.String {
		text = object.Value{}
	}
	if c.hold(64 + len(text.Text())) {
		c.marks = append(c.marks, mark{len(c.glyphs), text})
	}
}

// endMark replaces the marked glyphs by one that has the stated text.
func (c *canvas) endMark() {
	if len(c.marks) == 0 {
		return
	}
	ended := c.marks[len(c.marks)-1]
	c.marks = c.marks[:len(c.marks)-1]
	if ended.actualText.Kind == object.Null || ended.firstGlyph >= len(c.glyphs) {
		return
	}
	marked := c.glyphs[ended.firstGlyph:]
	for _, glyph := range marked {
		if glyph.Text == font.Unknown {
			c.unknown--
		}
	}
	whole := layout.Covering(marked)
	whole.Text = font.Text(ended.actualText.Text())
	c.glyphs = c.glyphs[:ended.firstGlyph]
	c.add(whole)
}
