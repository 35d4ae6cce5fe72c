package office

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// wordFile is a Word file. It stores no pages, so it is read as one part.
type wordFile struct {
	notes
	main    part
	related map[string]relationship
	styles  wordStyles
	lists   wordLists
}

func readDocument(main part) (format.Document, error) {
	related, err := main.relationships()
	if err != nil {
		return format.Document{}, err
	}
	styles, err := ofKind(related, "styles").treeIfAny()
	if err != nil {
		return format.Document{}, err
	}
	numbering, err := ofKind(related, "numbering").treeIfAny()
	if err != nil {
		return format.Document{}, err
	}
	f := &wordFile{main: main, related: related, styles: readStyles(styles), lists: readLists(numbering)}
	return format.Document{Parts: 1, Write: f.write, Notes: f.list}, nil
}

func (f *wordFile) write(_ int, out io.Writer) error {
	f.lists.restart()
	if err := f.writeMargins(out, "header", "Page header"); err != nil {
		return err
	}
	body := wordText{wordFile: f, related: f.related}
	blocks := &blockWriter{out: out}
	if err := f.main.walk("body", func(e *element) error { return blocks.write(body.blocks(e)) }); err != nil {
		return err
	}
	if err := blocks.end(); err != nil {
		return err
	}
	for _, kind := range []string{"footnote", "endnote", "comment"} {
		if err := f.writeAsides(out, kind); err != nil {
			return err
		}
	}
	return f.writeMargins(out, "footer", "Page footer")
}

// textOf returns the reader for another part of the file, which has links of its own.
func (f *wordFile) textOf(p part) (wordText, *element, error) {
	related, err := p.relationships()
	if err != nil {
		return wordText{}, nil, err
	}
	root, err := p.tree()
	return wordText{wordFile: f, related: related}, root, err
}

// writeMargins writes each different header or footer once. They often hold a letter's sender or an invoice's number.
func (f *wordFile) writeMargins(out io.Writer, kind, label string) error {
	seen := map[string]bool{"": true}
	for _, id := range slices.Sorted(maps.Keys(f.related)) {
		r := f.related[id]
		if r.kind != kind || !r.part.exists() {
			continue
		}
		reader, root, err := f.textOf(r.part)
		if err != nil {
			return err
		}
		text := strings.ReplaceAll(reader.flat(root), "\n", " / ")
		if seen[text] {
			continue
		}
		seen[text] = true
		if _, err := fmt.Fprintf(out, "[%s: %s]\n\n", label, text); err != nil {
			return err
		}
	}
	return nil
}

// writeAsides writes the footnotes, endnotes or comments that the text refers to.
func (f *wordFile) writeAsides(out io.Writer, kind string) error {
	p := ofKind(f.related, kind+"s")
	if !p.exists() {
		return nil
	}
	reader, root, err := f.textOf(p)
	if err != nil {
		return err
	}
	for aside := range root.each(kind) {
		text := strings.ReplaceAll(reader.flat(aside), "\n", " ")
		if text == "" || cmp.Or(aside.attribute("type"), "normal") != "normal" {
			continue
		}
		if kind == "comment" {
			text = "Comment by " + cmp.Or(aside.attribute("author"), "someone") + ": " + text
		}
		if _, err := fmt.Fprintf(out, "%s: %s\n\n", asideMark(kind, aside.attribute("id")), text); err != nil {
			return err
		}
	}
	return nil
}

func asideMark(kind, id string) string {
	if kind == "footnote" {
		return "[^" + id + "]"
	}
	return "[^" + kind + id + "]"
}
