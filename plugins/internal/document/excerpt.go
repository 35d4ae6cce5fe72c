package document

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

const (
	// maxParts ends an excerpt whose parts have little text, such as a scan's.
	maxParts = 100
	// maxNames is how many names of parts a note lists.
	maxNames = 100
)

// position is what a cursor holds.
type position struct {
	// Pages are the parts that are left.
	Pages string `json:"p"`
	// Offset is how many bytes of the first of them were already returned.
	Offset int `json:"o,omitzero"`
	// Whole is [format.File.Whole], on which the offset depends.
	Whole bool `json:"w,omitzero"`
}

// excerptOf converts the selected parts until length bytes are full.
func excerptOf(document format.Document, budget *format.Budget, selection Selection, length int) (Excerpt, error) {
	parts, offset, err := start(document, selection)
	if err != nil {
		return Excerpt{}, err
	}
	var text strings.Builder
	var shown, empty []int
	for len(parts) > 0 && len(shown) < maxParts && text.Len() < length {
		part := parts[0]
		view := &window{skip: offset, room: length - text.Len()}
		err := document.Write(part, view)
		exceeded := budget.Err()
		// The next call starts at this part with a whole budget.
		if errors.Is(exceeded, format.ErrLimit) && len(shown) > 0 {
			break
		}
		if exceeded != nil {
			return Excerpt{}, exceeded
		}
		if err != nil && !view.full {
			return Excerpt{}, err
		}
		// A part that does not fit starts the next excerpt, unless this one would be mostly empty.
		if view.full && text.Len() > length/2 {
			break
		}
		body, used := view.content()
		shown = append(shown, part)
		if body == "" && offset == 0 && !view.full {
			empty = append(empty, part)
		} else {
			appendPart(&text, label(document, part, offset > 0), body)
		}
		if view.full {
			offset += used
			break
		}
		parts = parts[1:]
		offset = 0
	}

	excerpt := Excerpt{Markdown: text.String(), Notes: describe(document, selection, shown, empty)}
	if document.Notes != nil {
		excerpt.Notes = append(excerpt.Notes, document.Notes()...)
	}
	if len(parts) > 0 {
		excerpt.NextCursor = kit.Cursor(position{format.Ranges(parts), offset, selection.isWhole()})
		excerpt.Notes = append(excerpt.Notes, fmt.Sprintf("The document goes on. Continue with cursor %q.", excerpt.NextCursor))
	}
	return excerpt, nil
}

// start returns the parts to read, and the offset in the first of them.
func start(document format.Document, selection Selection) (parts []int, offset int, err error) {
	if selection.Cursor == "" {
		parts, err = pick(document, selection.Pages)
		return parts, 0, err
	}
	at, err := kit.Position[position](selection.Cursor)
	if err == nil {
		parts, err = numbered(document, at.Pages)
	}
	if err != nil || at.Offset < 0 {
		return nil, 0, errors.New("has no such cursor: pass the cursor unchanged, or leave it out to start over")
	}
	return parts, at.Offset, nil
}

func appendPart(text *strings.Builder, label, body string) {
	if text.Len() > 0 {
		text.WriteString("\n\n")
	}
	text.WriteString(label)
	text.WriteString(body)
}

// label is the line above a part, such as "[Sheet 2: Costs]".
func label(document format.Document, part int, continued bool) string {
	if document.Unit == "" || document.Parts == 1 && document.Names == nil {
		return ""
	}
	text := fmt.Sprintf("%s %d", capitalize(document.Unit), part+1)
	if part < len(document.Names) && document.Names[part] != "" {
		text += ": " + reply.Printable(document.Names[part])
	}
	if continued {
		text += ", continued"
	}
	return "[" + text + "]\n\n"
}

// describe says which parts an excerpt holds, and which of them have no text.
func describe(document format.Document, selection Selection, shown, empty []int) (notes []string) {
	if len(shown) < document.Parts {
		notes = append(notes, fmt.Sprintf("%s of %d.", phrase(document, shown), document.Parts))
		if document.Names != nil && selection.Cursor == "" {
			notes = append(notes, fmt.Sprintf("The %ss are %s.", unit(document), listNames(document)))
		}
	}
	switch {
	case len(empty) == document.Parts:
		notes = append(notes, "The document has no text.")
	case len(empty) == 1:
		notes = append(notes, phrase(document, empty)+" has no text.")
	case len(empty) > 1:
		notes = append(notes, phrase(document, empty)+" have no text.")
	}
	return notes
}

// phrase names parts at the start of a sentence, such as "Pages 2-5".
func phrase(document format.Document, parts []int) string {
	noun := capitalize(unit(document))
	if len(parts) > 1 {
		noun += "s"
	}
	return noun + " " + format.Ranges(parts)
}

func listNames(document format.Document) string {
	var names []string
	for i, name := range document.Names[:min(len(document.Names), maxNames)] {
		names = append(names, fmt.Sprintf("%d %q", i+1, reply.Prefix(name, 100)))
	}
	if len(document.Names) > maxNames {
		names = append(names, "and more")
	}
	return strings.Join(names, ", ")
}

func unit(document format.Document) string { return cmp.Or(document.Unit, "page") }

func capitalize(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
