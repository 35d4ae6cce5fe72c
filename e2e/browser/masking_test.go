//go:build browser

package browser

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnOwnerSetsMasking(t *testing.T) {
	p, b := setUp(t)
	p.Run("server", "add", "docs", "--type", "files", "-w", "default")
	p.Run("call", "docs__write_file", "name=note.txt", "content=ann@example.com is EMP-1234")

	b.open(inDefault + "/settings")
	b.fill("mask", "cards\nemails", "mask_pattern", `employee=EMP-\d{4,6}`)
	b.press("Save")
	b.look("masking")
	assert.Contains(t, p.Run("call", "docs__read_file", "name=note.txt"), "[masked:email] is [masked:employee]")
}
