package format

import (
	"strconv"
	"strings"
)

// Ranges writes ascending parts, counted from 0, as callers select them: "2-5,9".
func Ranges(parts []int) string {
	var ranges []string
	for len(parts) > 0 {
		run := 1
		for run < len(parts) && parts[run] == parts[0]+run {
			run++
		}
		text := strconv.Itoa(parts[0] + 1)
		if run > 1 {
			text += "-" + strconv.Itoa(parts[0]+run)
		}
		ranges = append(ranges, text)
		parts = parts[run:]
	}
	return strings.Join(ranges, ",")
}
