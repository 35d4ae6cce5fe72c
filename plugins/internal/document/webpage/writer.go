package webpage

import (
	"slices"
	"strings"
	"unicode"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// maxIndent is how many containers indent a line. More would outgrow the page.
const maxIndent = 12

// The line ends between two pieces of text.
const (
	newLine      = 1
	newParagraph = 2
)

// writer lays out Markdown. It holds back spaces, line ends and marks until
// text follows, so that an empty element leaves no trace.
type writer struct {
	budget *format.Budget
	out    []byte
	// held is how much of out the budget has counted.
	held int

	containers []container
	marks      []mark
	// lineEnds and gap are what is due before the next text.
	lineEnds int
	gap      string
	// oneLine turns line ends into spaces, as a heading needs.
	oneLine bool
}

// container is a block that puts something before each of its lines, as a quotation does.
type container struct {
	first, later string
	begun        bool
}

// mark is what surrounds text, such as a link's brackets. It is closed at the end of each line.
type mark struct {
	open, close string
	// once is for a link around several blocks, whose address only the first line gets.
	once         bool
	isOpen, used bool
}

// block asks for at least so many line ends before the next text.
func (w *writer) block(lineEnds int) {
	atStartOfContainer := len(w.containers) > 0 && !w.containers[len(w.containers)-1].begun
	if w.oneLine {
		w.space()
	} else if !atStartOfContainer {
		w.lineEnds = max(w.lineEnds, lineEnds)
	}
}

func (w *writer) lineBreak() { w.block(min(w.lineEnds+1, newParagraph)) }

func (w *writer) space() {
	if w.gap == "" {
		w.gap = " "
	}
}

// tab separates the cells of a row that is not written as a table.
func (w *writer) tab() {
	if len(w.gap) < maxIndent {
		w.gap = strings.TrimPrefix(w.gap, " ") + "\t"
	}
}

// within writes a container, whose first line starts with first and the others with later.
func (w *writer) within(first, later string, content func()) {
	w.containers = append(w.containers, container{first: first, later: later})
	content()
	w.containers = w.containers[:len(w.containers)-1]
}

// marked writes content inside a mark, unless it is inside such a mark already.
func (w *writer) marked(m mark, content func()) {
	if w.inMark(m.open) {
		content()
		return
	}
	w.marks = append(w.marks, m)
	content()
	last := len(w.marks) - 1
	w.closeMarks(last)
	w.marks = w.marks[:last]
}

func (w *writer) inMark(open string) bool {
	return slices.ContainsFunc(w.marks, func(m mark) bool { return m.open == open })
}

func (w *writer) closeMarks(from int) {
	for i := len(w.marks) - 1; i >= from; i-- {
		if w.marks[i].isOpen {
			w.out = append(w.out, w.marks[i].close...)
			w.marks[i].isOpen = false
		}
	}
}

// text writes a page's text, with its spaces collapsed.
func (w *writer) text(text string) {
	for text != "" {
		word := strings.TrimLeftFunc(text, isSpace)
		if len(word) < len(text) {
			w.space()
		}
		end := strings.IndexFunc(word, isSpace)
		if end < 0 {
			end = len(word)
		}
		word, text = word[:end], word[end:]
		// Mails pad their previews with characters that have no width.
		if strings.TrimFunc(word, isFiller) != "" {
			w.write(w.escape(word))
		}
	}
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

func isFiller(r rune) bool {
	return r == '\u00ad' || r == '\u034f' || r == '\u200b' || r == '\u200c' || r == '\ufeff'
}

// escape keeps a word from passing for a link, a heading, a table or code. Other
// signs stay as they are, since a name such as __init__ is harder to read when escaped.
func (w *writer) escape(word string) string {
	word = strings.ReplaceAll(word, "\u00ad", "")
	if w.inMark("[") {
		word = escapeBrackets(word)
	} else {
		word = strings.ReplaceAll(word, "](", `]\(`)
	}
	startsBlock := strings.Trim(word, "#") == "" || word[0] == '|' || strings.HasPrefix(word, "```") || strings.HasPrefix(word, "~~~")
	if startsBlock && w.atLineStart() {
		return `\` + word
	}
	return word
}

func escapeBrackets(text string) string {
	for _, sign := range []string{`\`, "[", "]"} {
		text = strings.ReplaceAll(text, sign, `\`+sign)
	}
	return text
}

func (w *writer) atLineStart() bool { return w.lineEnds > 0 || len(w.out) == 0 }

// write adds Markdown that has no line end, after all that was held back.
func (w *writer) write(markdown string) {
	if w.atLineStart() {
		w.startLine()
	} else {
		w.out = append(w.out, w.gap...)
	}
	w.gap = ""
	for i := range w.marks {
		m := &w.marks[i]
		spent := m.once && m.used
		if !m.isOpen && !spent {
			w.out = append(w.out, m.open...)
			m.isOpen = true
			m.used = true
		}
	}
	w.out = append(w.out, markdown...)
	if len(w.out)-w.held > 4096 {
		w.hold()
	}
}

// hold counts the output twice, since it is copied as it grows. After a failure, nothing more is kept.
func (w *writer) hold() {
	if w.budget.Hold(2*(len(w.out)-w.held)) != nil {
		w.out = w.out[:0]
	}
	w.held = len(w.out)
}

func (w *writer) startLine() {
	w.closeMarks(0)
	indenting := w.containers[:min(len(w.containers), maxIndent)]
	if len(w.out) > 0 {
		w.out = append(w.out, '\n')
	}
	if len(w.out) > 0 && w.lineEnds == newParagraph {
		var prefix strings.Builder
		for _, c := range indenting {
			if c.begun {
				prefix.WriteString(c.later)
			}
		}
		w.out = append(w.out, strings.TrimRight(prefix.String(), " ")+"\n"...)
	}
	w.lineEnds = 0
	for i := range w.containers {
		c := &w.containers[i]
		if !c.begun {
			w.out = append(w.out, c.first...)
		} else if i < maxIndent {
			w.out = append(w.out, c.later...)
		}
		c.begun = true
	}
}

// lines writes a block that is laid out already, such as code.
func (w *writer) lines(text string) {
	w.closeMarks(0)
	marks := w.marks
	w.marks = nil
	w.block(newParagraph)
	for line := range strings.Lines(text) {
		w.write(strings.TrimSuffix(line, "\n"))
		w.block(newLine)
	}
	w.block(newParagraph)
	w.marks = marks
}

func (w *writer) finish() string {
	w.hold()
	return strings.ToValidUTF8(string(w.out), "\ufffd")
}
