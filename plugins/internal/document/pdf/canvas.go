package pdf

import (
	"bytes"
	"cmp"
	"math"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/layout"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/object"
)

const (
	maxFormDepth  = 16
	maxSavedState = 1024
	maxOperands   = 6
	// largeForm is the size from which a form without text counts as artwork.
	largeForm = 32 << 10
)

// canvas runs the operators of one page, and collects its glyphs and ruled lines.
type canvas struct {
	*reader
	bounds rectangle
	glyphs []layout.Glyph
	rules  []layout.Rule
	// unknown counts the glyphs without a meaning.
	unknown int
	// pictureArea is how much of the page pictures cover, and curves counts what may be letters drawn as shapes.
	pictureArea float64
	curves      int
	held        int

	state
	saved     []state
	resources object.Value
	// textMatrix is where the next glyph goes, and lineMatrix where its line began.
	textMatrix, lineMatrix matrix
	path                   path
	marks                  []mark
	// forms holds the content of the forms that the page has drawn, and drawing those that are being drawn.
	forms   map[object.Identity][]byte
	drawing map[object.Identity]bool
}

// state is what the operators q and Q save and restore.
type state struct {
	transform matrix
	textState
}

func newCanvas(r *reader, page object.Value) *canvas {
	c := &canvas{
		reader:    r,
		bounds:    rectangleOf(page.Inherited("MediaBox")),
		resources: page.Inherited("Resources"),
		forms:     map[object.Identity][]byte{},
		drawing:   map[object.Identity]bool{},
	}
	if c.bounds.width() < 1 || c.bounds.height() < 1 {
		const largestPage = 14_400
		c.bounds = rectangle{0, 0, largestPage, largestPage}
	}
	c.reset()
	return c
}

func (c *canvas) reset() {
	c.state = state{transform: identity(), textState: textState{stretch: 1}}
	c.textMatrix = identity()
	c.lineMatrix = identity()
}

// hold counts memory that is needed until the page is done, and reports whether there is enough.
func (c *canvas) hold(n int) bool {
	c.held += n
	return c.budget.Hold(n) == nil
}

func (c *canvas) release() { c.budget.Release(c.held) }

// isScan reports whether the page is a picture with at most a stamp or a page number as text.
func (c *canvas) isScan() bool {
	if len(c.glyphs) == 0 {
		return c.pictureArea > 0 || c.curves > 500
	}
	return len(c.glyphs) < 100 && c.pictureArea > 0.7*c.bounds.width()*c.bounds.height()
}

// drawContents joins the page's streams first, since an operator's operands may be in the stream before.
func (c *canvas) drawContents(page object.Value) {
	var streams [][]byte
	for _, stream := range page.Get("Contents").Items() {
		data := stream.Data()
		c.held += len(data)
		streams = append(streams, data)
	}
	if len(streams) == 1 {
		c.run(streams[0])
	} else if c.hold(c.held) {
		c.run(bytes.Join(streams, []byte("\n")))
	}
}

// operands are those of one operator. A missing one is null.
type operands [maxOperands]object.Value

func (o *operands) matrix() matrix {
	return matrix{o[0].Float(), o[1].Float(), o[2].Float(), o[3].Float(), o[4].Float(), o[5].Float()}
}

func (c *canvas) run(content []byte) {
	scanner := object.NewScanner(content)
	var args operands
	count := 0
	for step := 0; step%256 != 0 || c.budget.Err() == nil; step++ {
		v, found := scanner.Next()
		switch {
		case !found:
			if scanner.TooComplex {
				c.file.Faults++
			}
			return
		case v.Kind == object.Keyword:
			if v.Is("ID") {
				scanner.SkipImage()
			}
			c.operate(v.Text(), &args)
			clear(args[:count])
			count = 0
		case count < maxOperands:
			args[count] = v
			count++
		}
	}
}

func (c *canvas) operate(operator string, args *operands) {
	switch operator {
	case "q":
		if len(c.saved) < maxSavedState {
			c.saved = append(c.saved, c.state)
		}
	case "Q":
		if last := len(c.saved) - 1; last >= 0 {
			c.state = c.saved[last]
			c.saved = c.saved[:last]
		}
	case "cm":
		c.transform = args.matrix().then(c.transform)
	case "gs":
		if chosen := c.resources.Get("ExtGState").Get(args[0].Text()).Get("Font"); chosen.Len() == 2 {
			c.setFont(chosen.At(0), chosen.At(1).Float())
		}
	case "Do":
		drawn := c.resources.Get("XObject").Get(args[0].Text())
		if drawn.Get("Subtype").Text() == "Image" {
			c.drawPicture()
		} else {
			c.drawForm(drawn)
		}
	case "ID":
		c.drawPicture()
	case "BMC", "BDC":
		c.beginMark(args[1])
	case "EMC":
		c.endMark()
	case "m", "l", "c", "v", "y", "h", "re", "S", "s", "f", "F", "f*", "B", "B*", "b", "b*", "n":
		c.operatePath(operator, args)
	default:
		c.operateText(operator, args)
	}
}

// drawPicture notes a picture, which fills the unit square.
func (c *canvas) drawPicture() {
	m := c.transform
	c.pictureArea += math.Abs(m.a*m.d - m.b*m.c)
}

// drawForm runs a form XObject, which is content that pages can share.
func (c *canvas) drawForm(form object.Value) {
	key := form.Identity()
	if c.drawing[key] || c.artwork[key] || len(c.drawing) > maxFormDepth {
		return
	}
	content, found := c.forms[key]
	if !found {
		content = form.Data()
		c.held += len(content)
		c.forms[key] = content
	}
	// Forms that draw each other many times are a way to expand a file.
	const callCost = 32
	if c.budget.Spend(len(content)+callCost) != nil {
		return
	}
	c.artwork[key] = len(content) > largeForm && !bytes.Contains(content, []byte("BT")) && !bytes.Contains(content, []byte("Do"))

	outer, saved, resources := c.state, c.saved, c.resources
	c.saved = nil
	c.transform = matrixOf(form.Get("Matrix")).then(c.transform)
	c.resources = cmp.Or(form.Get("Resources"), resources)
	c.drawing[key] = true
	c.run(content)
	delete(c.drawing, key)
	c.state, c.saved, c.resources = outer, saved, resources
}
