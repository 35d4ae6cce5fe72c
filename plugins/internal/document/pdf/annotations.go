package pdf

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/font"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/layout"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/object"
)

// Flags of annotations and of fields.
const (
	hiddenFlags    = 1<<1 | 1<<5
	passwordFlag   = 1 << 13
	pushButtonFlag = 1 << 16
)

// drawAnnotations puts the values of a form's fields, stamps and text boxes on
// the page. It returns the comments, which have no place there.
func (c *canvas) drawAnnotations(page object.Value) string {
	var comments strings.Builder
	for _, annotation := range page.Get("Annots").Items() {
		if c.budget.Err() != nil {
			break
		}
		if annotation.Get("F").Int()&hiddenFlags != 0 {
			continue
		}
		switch annotation.Get("Subtype").Text() {
		case "Link", "Popup":
		case "Widget":
			c.drawField(annotation)
		case "FreeText", "Stamp", "Watermark":
			if !c.drawAppearance(annotation) {
				c.drawValue(annotation, font.Text(annotation.Get("Contents").Text()))
			}
		default:
			comment := commentOf(annotation)
			if c.hold(4 * len(comment)) {
				comments.WriteString(comment)
			}
		}
	}
	return comments.String()
}

func commentOf(annotation object.Value) string {
	text := strings.TrimSpace(font.Text(annotation.Get("Contents").Text()))
	if text == "" {
		return ""
	}
	if author := font.Text(annotation.Get("T").Text()); author != "" {
		return "> Comment by " + author + ": " + text + "\n\n"
	}
	return "> Comment: " + text + "\n\n"
}

// drawField shows a field's value where the field is, so that it is read next to its label.
func (c *canvas) drawField(widget object.Value) {
	flags := widget.Inherited("Ff").Int()
	value := widget.Inherited("V")
	kind := widget.Inherited("FT").Text()
	switch {
	case kind == "Tx" && flags&passwordFlag != 0:
	case kind == "Btn" && flags&pushButtonFlag == 0:
		box := "[x]"
		if chosen := cmp.Or(widget.Get("AS"), value).Text(); chosen == "" || chosen == "Off" {
			box = "[ ]"
		}
		c.drawValue(widget, box)
	case (kind == "Tx" || kind == "Ch") && (value.Kind == object.String || value.Kind == object.Array):
		var texts []string
		for _, item := range value.Items() {
			if c.hold(8*len(item.Text())) && c.budget.Spend(widget.Inherited("Opt").Len()) == nil {
				texts = append(texts, font.Text(captionOf(widget, item.Text())))
			}
		}
		c.drawValue(widget, strings.Join(texts, ", "))
	default:
		c.drawAppearance(widget)
	}
}

// captionOf returns what a list shows for a value, which may be only a code.
func captionOf(widget object.Value, value string) string {
	const longestCaption = 1 << 10
	for _, option := range widget.Inherited("Opt").Items() {
		caption := option.At(1).Text()
		if option.At(0).Text() == value && caption != "" && len(caption) < longestCaption {
			return caption
		}
	}
	return value
}

// drawValue adds text as one glyph that stays inside an annotation's rectangle.
func (c *canvas) drawValue(annotation object.Value, text string) {
	text = strings.TrimSpace(text)
	area := rectangleOf(annotation.Get("Rect"))
	if text == "" {
		return
	}
	angle := annotation.Get("MK").Get("R").Int()
	length, height := area.width(), area.height()
	if angle%180 != 0 {
		length, height = height, length
	}
	size := max(4, min(0.8*height, 9))
	// The baseline is measured from the centre, which does not move when the field is turned.
	baseline := max(-0.35*size, height/2-1.4*size)
	place := translation(-length/2+1, baseline).then(rotation(angle))
	glyph := layout.Glyph{
		At:   place.apply(0, 0),
		Size: size, Angle: layout.AngleOf(place.a, place.b),
		Width: max(1, min(length-2, 0.5*size*float64(utf8.RuneCountInString(text)))),
		Text:  text, IsField: true,
	}
	glyph.At.X += (area.left + area.right) / 2
	glyph.At.Y += (area.bottom + area.top) / 2
	c.add(glyph)
}

// drawAppearance draws an annotation as a viewer would, and reports whether that gave any text.
func (c *canvas) drawAppearance(annotation object.Value) bool {
	form := annotation.Get("AP").Get("N")
	if form.Kind != object.Stream {
		return false
	}
	box := rectangleOf(form.Get("BBox"))
	m := matrixOf(form.Get("Matrix"))
	from := between(m.apply(box.left, box.bottom), m.apply(box.right, box.top))
	to := rectangleOf(annotation.Get("Rect"))
	scale := matrix{a: to.width() / from.width(), d: to.height() / from.height()}
	c.reset()
	c.transform = translation(-from.left, -from.bottom).then(scale).then(translation(to.left, to.bottom))
	before := len(c.glyphs)
	c.drawForm(form)
	return len(c.glyphs) > before
}
