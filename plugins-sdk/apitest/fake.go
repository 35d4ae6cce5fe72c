package apitest

import (
	"fmt"
	"strconv"
)

// Page returns up to size items from start, and where the next page starts, or 0 after the last.
func Page[T any](items []T, start, size int) (page []T, next int) {
	if start+size < len(items) {
		return items[start : start+size], start + size
	}
	return items[min(start, len(items)):], 0
}

// Int reads a parameter or a decoded JSON value as a whole number. Anything else is 0.
func Int(value any) int {
	n, _ := strconv.Atoi(fmt.Sprint(value))
	return n
}
