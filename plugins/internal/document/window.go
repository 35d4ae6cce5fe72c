package document

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"
)

// maxHeader is the longest header of a table that is repeated.
const maxHeader = 8 << 10

var errFull = errors.New("the excerpt is full")

// window keeps the stretch of a part's Markdown that one excerpt shows.
type window struct {
	// skip is how many bytes are still to be passed over, and room is how many to keep.
	skip, room int
	kept       []byte
	full       bool

	// line and previous are the starts of the last two lines that were passed over.
	line, previous []byte
	// header is the first two lines of the table in which the skipping ended.
	header string
}

func (w *window) Write(p []byte) (int, error) {
	skipped := min(w.skip, len(p))
	w.passOver(p[:skipped])
	w.skip -= skipped
	rest := p[skipped:]
	// The extra bytes show where the last character ends.
	taken := min(len(rest), w.room+utf8.UTFMax-len(w.kept))
	w.kept = append(w.kept, rest[:taken]...)
	if taken < len(rest) {
		w.full = true
		return skipped + taken, errFull
	}
	return len(p), nil
}

// passOver follows the lines of skipped text, to learn whether it ends inside a table.
func (w *window) passOver(text []byte) {
	for piece := range bytes.Lines(text) {
		w.line = append(w.line, piece[:min(len(piece), maxHeader-len(w.line))]...)
		if !bytes.HasSuffix(piece, []byte("\n")) {
			return
		}
		switch {
		case w.line[0] != '|':
			w.header = ""
		case w.header == "" && isRule(w.line) && bytes.HasSuffix(w.previous, []byte("|\n")):
			w.header = string(w.previous) + string(w.line)
		}
		w.line, w.previous = w.previous[:0], w.line
	}
}

// isRule reports whether line is the one below a table's header.
func isRule(line []byte) bool {
	return bytes.Contains(line, []byte("--")) && len(bytes.Trim(line, "|-: \n")) == 0
}

// content returns the text to show, and how many of the part's bytes it covers.
// Rows that continue a table get its header again.
func (w *window) content() (text string, used int) {
	used = len(w.kept)
	if w.full {
		used = w.cut()
	}
	text = strings.Trim(string(w.kept[:used]), "\n")
	if len(w.line) == 0 && bytes.HasPrefix(w.kept, []byte("|")) {
		text = w.header + text
	}
	return strings.ToValidUTF8(text, "\ufffd"), used
}

// cut finds the end of the last line that fits, or else of a word or a character.
func (w *window) cut() int {
	fits := w.kept[:w.room]
	if end := bytes.LastIndexByte(fits, '\n') + 1; end > w.room/4 {
		return end
	}
	if end := bytes.LastIndexByte(fits, ' ') + 1; end > w.room/2 {
		return end
	}
	end := w.room
	for end < len(w.kept) && !utf8.RuneStart(w.kept[end]) {
		end++
	}
	return end
}
