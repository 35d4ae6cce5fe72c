package outside

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

func FuzzParseVerdict(f *testing.F) {
	f.Add([]byte(`{"action":"pass"}`))
	f.Add([]byte(`{"action":"refuse","reason":"No."}`))
	f.Add([]byte("{\"action\":\"change\",\"arguments\":{\n\"a\": [1.50,\n\"\\u00e9\"]}}"))
	f.Add([]byte(`{"action":"change","arguments":{}}`))
	f.Add([]byte(`{"action":"refuse","action":"pass"}`))
	f.Fuzz(func(t *testing.T, answer []byte) {
		verdict, err := parseVerdict(answer, Arguments)
		if err != nil {
			return
		}
		fields, _ := wire.ParseObject(answer)
		assert.Equal(t, fields.Text("action") == "pass", verdict.Changed == nil && !verdict.Refused)
		assert.False(t, bytes.ContainsAny(verdict.Changed.JSON(), "\r\n"))
	})
}
