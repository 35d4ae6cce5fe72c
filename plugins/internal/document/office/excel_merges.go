package office

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// merge is a block of cells that a sheet shows as one.
type merge struct {
	top, bottom, left, right int
	// hasValue is known once the top row has been read.
	hasValue bool
}

// merges marks the covered cells of a sheet's rows, which it is given in order.
type merges struct{ waiting, open []merge }

var mergeTag = kit.Regexp(`^(?:\w+:)?mergeCell\s[^>]*\bref\s*=\s*["'](\w+):(\w+)["']`)

// readMerges looks through a sheet's bytes. The merges follow all its rows, and parsing those first would take many times as long.
func readMerges(sheet part) (*merges, error) {
	const mergeSize = 48
	m := &merges{}
	err := sheet.read(func(content io.Reader) error {
		tags := bufio.NewReaderSize(content, 64<<10)
		for {
			tag, err := tags.ReadSlice('<')
			if err == io.EOF {
				return nil
			}
			if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return format.Damaged("%w", err)
			}
			if !bytes.Contains(tag, []byte("mergeCell")) {
				continue
			}
			m.add(tag)
			if err := sheet.budget.Hold(mergeSize); err != nil {
				return err
			}
		}
	})
	slices.SortFunc(m.waiting, func(a, b merge) int { return cmp.Or(a.top-b.top, a.left-b.left) })
	return m, err
}

func (m *merges) add(tag []byte) {
	corners := mergeTag().FindSubmatch(tag)
	if corners == nil {
		return
	}
	var block merge
	block.left, block.top = parseReference(string(corners[1]))
	block.right, block.bottom = parseReference(string(corners[2]))
	if 0 <= block.left && block.left <= block.right && block.right < maxColumns {
		m.waiting = append(m.waiting, block)
	}
}

// mark says in a row's covered cells where their value is. A row that has nothing else stays empty.
func (m *merges) mark(row int, cells []string) []string {
	for ; len(m.waiting) > 0 && m.waiting[0].top <= row; m.waiting = m.waiting[1:] {
		block := m.waiting[0]
		block.hasValue = block.top == row && block.left < len(cells) && cells[block.left] != ""
		m.open = append(m.open, block)
	}
	m.open = slices.DeleteFunc(m.open, func(block merge) bool { return block.bottom < row || !block.hasValue })
	if len(cells) == 0 {
		return nil
	}
	// Merges do not overlap, so a sound file has at most one for each column.
	for _, block := range m.open[:min(len(m.open), maxColumns)] {
		cells = block.mark(row, cells)
	}
	return cells
}

// widestMark bounds the marks of a title that is merged across a whole sheet.
const widestMark = 100

func (block merge) mark(row int, cells []string) []string {
	if row > block.top {
		cells = put(cells, block.left, format.MergedAbove)
	}
	for column := block.left + 1; column <= min(block.right, block.left+widestMark); column++ {
		cells = put(cells, column, format.MergedLeft)
	}
	return cells
}
