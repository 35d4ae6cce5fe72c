package escaped_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/redact/escaped"
)

// Random strings are built from pieces whose plain form is known, so that every offset is.
func TestUndoAndCursorAgreeWithThePieces(t *testing.T) {
	pieces := [][2]string{{`\"`, `"`}, {`\"`, `"`}, {`\"`, `"`}, {"a", "a"}, {"name:", "name:"}, {"0123456789", "0123456789"},
		{`\\`, `\`}, {`\n`, "\n"}, {`\u00e9`, "é"}, {`\ud83d\ude00`, "😀"}, {"é", "é"}}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var text, plain []byte
		var offsets [][2]int
		usable := pieces[:4+random.IntN(len(pieces)-3)]
		for range random.IntN(40) {
			piece := usable[random.IntN(len(usable))]
			text = append(text, piece[0]...)
			plain = append(plain, piece[1]...)
			if random.IntN(8) == 0 {
				offsets = append(offsets, [2]int{len(text), len(plain)})
			}
		}
		undone := escaped.Backslashes.Undo(text)
		if string(undone.Plain) != string(plain) {
			t.Fatalf("%s gave %q", text, undone.Plain)
		}
		forth := undone.Cursor()
		back := undone.Cursor()
		for _, at := range offsets {
			if forth.Plain(at[0]) != at[1] || back.Escaped(at[1]) != at[0] {
				t.Fatalf("in %s, the offsets %v do not match", text, at)
			}
		}
		for _, before := range []string{"", "[ "} {
			value := before + `"` + string(text) + `"`
			if !json.Valid([]byte(value[len(before):])) {
				t.Fatalf("%s is no string", value)
			}
			if start, end := escaped.NextScalar([]byte(value+`, "the next one"]`), 0); start != len(before) || end != len(value) {
				t.Fatalf("in %s, the string is from %d to %d", value, start, end)
			}
		}
	}
}
