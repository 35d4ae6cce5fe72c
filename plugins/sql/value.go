package sql

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

// maxSafeInteger is the last that a client which reads JSON's numbers as floats can tell from the next.
const maxSafeInteger = 1<<53 - 1

// paramOf keeps every digit of a number.
func paramOf(param sdk.Scalar) engine.Value {
	text := kit.Plain(param.Value)
	switch param.Kind() {
	case '"':
		return engine.Value{Kind: engine.Text, Text: text}
	case 't', 'f':
		return engine.Value{Kind: engine.Boolean, Text: text}
	case '0':
		if strings.ContainsAny(text, ".eE") {
			return engine.Value{Kind: engine.Decimal, Text: text}
		}
		return engine.Value{Kind: engine.Integer, Text: text}
	}
	return engine.Value{}
}

// encodeRow returns a row as a JSON list. A value of more than most bytes is cut, and becomes an object that says so.
func encodeRow(values []engine.Value, most int) (row jsontext.Value, isCut bool) {
	row = append(row, '[')
	for i, value := range values {
		if i > 0 {
			row = append(row, ',')
		}
		if len(value.Text) <= most {
			row = appendJSON(row, value)
			continue
		}
		isCut = true
		start := engine.Value{Kind: engine.Text, Text: reply.Prefix(value.Text, most)}
		if value.Kind == engine.Binary {
			start = engine.Value{Kind: engine.Binary, Text: value.Text[:most]}
		}
		row = fmt.Appendf(row, `{"start":%s,"bytes":%d}`, appendJSON(nil, start), len(value.Text))
	}
	return append(row, ']'), isCut
}

// appendJSON writes as a string any number that a client could round.
func appendJSON(to []byte, value engine.Value) []byte {
	switch value.Kind {
	case engine.Null:
		return append(to, "null"...)
	case engine.Boolean, engine.Float:
		return append(to, value.Text...)
	case engine.Integer:
		if n, err := strconv.ParseInt(value.Text, 10, 64); err == nil && n >= -maxSafeInteger && n <= maxSafeInteger {
			return strconv.AppendInt(to, n, 10)
		}
	case engine.Binary:
		to = hex.AppendEncode(append(to, `{"hex":"`...), []byte(value.Text))
		return append(to, `"}`...)
	}
	to, _ = jsontext.AppendQuote(to, value.Text) // Text is UTF-8.
	return to
}
