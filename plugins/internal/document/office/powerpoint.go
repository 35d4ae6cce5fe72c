package office

import (
	"io"
	"slices"
	"strconv"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// presentation is a PowerPoint file.
type presentation struct {
	notes
	slides []part
}

func readPresentation(main part) (format.Document, error) {
	root, err := main.tree()
	if err != nil {
		return format.Document{}, err
	}
	related, err := main.relationships()
	if err != nil {
		return format.Document{}, err
	}
	p := &presentation{}
	for entry := range root.child("sldIdLst").each("sldId") {
		p.slides = append(p.slides, related[entry.relationshipID()].part)
	}
	return format.Document{Unit: "slide", Parts: len(p.slides), Write: p.write, Notes: p.list}, nil
}

func (p *presentation) write(index int, out io.Writer) error {
	s, err := openSlide(p.slides[index])
	if err != nil {
		return err
	}
	if shown := s.root.attribute("show"); shown == "0" || shown == "false" {
		p.add("Slide " + strconv.Itoa(index+1) + " is hidden in the show.")
	}
	if err := s.addShapes(s.root.child("cSld", "spTree")); err != nil {
		return err
	}
	spoken, err := speakersNotes(ofKind(s.related, "notesSlide"))
	if err != nil {
		return err
	}
	w := &blockWriter{out: out}
	return w.write(slices.Concat(s.titles, s.blocks, spoken))
}

// slide gathers the text of a slide's shapes. Titles go first, wherever they are stored.
type slide struct {
	root           *element
	related        map[string]relationship
	titles, blocks []block
}

func openSlide(p part) (*slide, error) {
	root, err := p.tree()
	if err != nil {
		return nil, err
	}
	related, err := p.relationships()
	return &slide{root: root, related: related}, err
}

func (s *slide) addShapes(group *element) error {
	for shape := range group.each("") {
		var err error
		switch shape.name {
		case "sp":
			s.addText(shape)
		case "pic":
			s.blocks = append(s.blocks, block{text: picture(shape.child("nvPicPr", "cNvPr"))})
		case "grpSp":
			err = s.addShapes(shape)
		case "AlternateContent":
			err = s.addShapes(alternative(shape))
		case "graphicFrame":
			var blocks []block
			blocks, err = readGraphic(shape.child("graphic", "graphicData"), s.related)
			s.blocks = append(s.blocks, blocks...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// placeholderOf returns which of its layout's places a shape fills, or "" if it stands free.
func placeholderOf(shape *element) string {
	place := shape.child("nvSpPr", "nvPr", "ph")
	if kind, given := place.lookUp("type"); given || place == nil {
		return kind
	}
	return "body"
}

func (s *slide) addText(shape *element) {
	body := shape.child("txBody")
	switch place := placeholderOf(shape); place {
	case "sldNum", "dt": // These are the same on every slide.
	case "title", "ctrTitle":
		if text := flatten(drawnText(body, s.related, false)); text != "" {
			s.titles = append(s.titles, heading(1, text))
		}
	default:
		s.blocks = append(s.blocks, drawnText(body, s.related, place == "body" || place == "obj")...)
	}
}

func speakersNotes(p part) (blocks []block, _ error) {
	if !p.exists() {
		return nil, nil
	}
	page, err := openSlide(p)
	if err != nil {
		return nil, err
	}
	for _, shape := range page.root.find("sp") {
		if text := flatten(drawnText(shape.child("txBody"), page.related, false)); text != "" && placeholderOf(shape) == "body" {
			blocks = append(blocks, block{marker: "Speaker's notes: ", text: text})
		}
	}
	return blocks, nil
}
