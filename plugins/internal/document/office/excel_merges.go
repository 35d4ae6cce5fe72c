package office

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/table"
)

// merge is a block of cells that a sheet shows as one.
type merge struct {
	top, bottom, left, right int
	// hasValue is known once the top row has been read.
	hasValue bool
}

// merges marks the covered cells of a sheet's rows, which it is given in order.
type merges struct {
	waiting, open []merge
	// coversValues says that a covered cell had a value of its own.
	coversValues bool
	// hiddenColumns has names such as C or E-G, which the same look through the sheet finds.
	hiddenColumns []string
}

var (
	hiddenColumnTag = kit.Regexp(`^(?:\w+:)?col\s[^>]*\bhidden\s*=\s*["'](?:1|true)`)
	columnBound     = kit.Regexp(`\b(?:min|max)\s*=\s*["']([1-9]\d{0,4})["']`)
	mergeTag        = kit.Regexp(`^(?:\w+:)?mergeCell\s[^>]*\bref\s*=\s*["'](\w+):(\w+)["']`)
)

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
			if bytes.Contains(tag, []byte("hidden")) && hiddenColumnTag().Match(tag) {
				m.addHidden(tag)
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

func (m *merges) addHidden(tag []byte) {
	const mostNamed = 50
	var columns []int
	for _, bound := range columnBound().FindAllSubmatch(tag, 2) {
		number, _ := strconv.Atoi(string(bound[1])) // The pattern has checked the digits.
		columns = append(columns, number-1)
	}
	slices.Sort(columns)
	if len(columns) > 0 && len(m.hiddenColumns) < mostNamed {
		m.hiddenColumns = append(m.hiddenColumns, strings.Join(kit.Each(slices.Compact(columns), table.ColumnName), "-"))
	}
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
		cells = m.markBlock(block, row, cells)
	}
	return cells
}

// widestMark bounds the marks of a title that is merged across a whole sheet.
const widestMark = 100

func (m *merges) markBlock(block merge, row int, cells []string) []string {
	if row > block.top {
		cells = m.cover(cells, block.left, format.MergedAbove)
	}
	for column := block.left + 1; column <= min(block.right, block.left+widestMark); column++ {
		cells = m.cover(cells, column, format.MergedLeft)
	}
	return cells
}

// cover marks a covered cell, unless it has a value.
func (m *merges) cover(cells []string, column int, mark string) []string {
	if column < len(cells) && cells[column] != "" {
		m.coversValues = true
		return cells
	}
	return put(cells, column, mark)
}
