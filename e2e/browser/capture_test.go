//go:build browser

package browser

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestAnOwnerFixesAnArgumentAndReadsWhatWasSent(t *testing.T) {
	p, b := setUp(t)
	p.Run("server", "add", "docs", "--type", "files", "-w", "default")
	p.Run("workspace", "set", "default", "--capture", "all")

	b.open(inDefault + "/grants/docs/tools?tool=write_file")
	b.fill("name", "save", "value.name", "note.txt")
	b.press("Save")
	assert.Contains(t, b.text("#problem"), "hoose Fixed for this argument")
	b.choose(`[name="mode.name"]`, "Fixed to the value")
	b.look("tool-settings-form")
	b.press("Save")
	assert.Contains(t, b.text("tbody"), "named save; fixes name")
	b.look("tool-settings")

	p.Run("call", "docs__save", "content="+hostile)
	b.open("/orgs/default/activity/" + gjson.Get(p.Run("--json", "audit", "--calls"), "0.id").Str)
	b.press("Read the capture")
	assert.Contains(t, b.text("main"), `"name": "note.txt"`)
	assert.Contains(t, b.text(".snippet"), "<", "markup stays text")
	b.look("capture")

	b.open(inDefault + "/settings")
	b.look("capture-readers")
}
