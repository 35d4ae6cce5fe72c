package document

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

// maxRanges bounds the work of reading the argument pages.
const maxRanges = 100

var errNotNumbers = errors.New("pages are not numbers")

// pick returns the parts, counted from 0, that the argument pages selects. A
// name wins over a number, since sheets are often named for a year.
func pick(document format.Document, pages string) ([]int, error) {
	pages = strings.TrimSpace(pages)
	if pages != "" {
		named := slices.IndexFunc(document.Names, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), pages) })
		if named >= 0 {
			return []int{named}, nil
		}
	}
	if pages == "" || strings.EqualFold(pages, "all") {
		if document.Parts == 0 {
			return nil, nil
		}
		pages = "1-"
	}
	parts, err := numbered(document, pages)
	if !errors.Is(err, errNotNumbers) {
		return parts, err
	}
	if document.Names != nil {
		return nil, fmt.Errorf("has no %s %q: its %[1]ss are %[3]s", unit(document), pages, listNames(document))
	}
	return nil, fmt.Errorf("has no %s %q: give numbers from 1, such as 2-5,9", unit(document), pages)
}

// numbered reads a list such as "2-5,9,12-". It returns each part once, in the document's order.
func numbered(document format.Document, pages string) ([]int, error) {
	ranges := strings.Split(pages, ",")
	if len(ranges) > maxRanges {
		return nil, fmt.Errorf("cannot be read in more than %d ranges at once", maxRanges)
	}
	wanted := make([]bool, document.Parts)
	for _, item := range ranges {
		first, last, err := bounds(item, document.Parts)
		if err != nil {
			return nil, err
		}
		if first > document.Parts {
			return nil, fmt.Errorf("has only %s, so %d is past its end", reply.Count(document.Parts, unit(document)), first)
		}
		for part := first - 1; part < min(last, document.Parts); part++ {
			wanted[part] = true
		}
	}
	var parts []int
	for part, isWanted := range wanted {
		if isWanted {
			parts = append(parts, part)
		}
	}
	return parts, nil
}

// bounds reads "3", "3-5" or "3-".
func bounds(item string, end int) (first, last int, err error) {
	from, to, isRange := strings.Cut(strings.TrimSpace(item), "-")
	first, err = strconv.Atoi(strings.TrimSpace(from))
	switch {
	case err != nil || !isRange:
		last = first
	case to == "":
		last = max(first, end)
	default:
		last, err = strconv.Atoi(strings.TrimSpace(to))
	}
	if err != nil || first < 1 || last < first {
		return 0, 0, errNotNumbers
	}
	return first, last, nil
}
