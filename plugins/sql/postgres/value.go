package postgres

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

// columnsOf asks the server for the names of the columns' types, since a database can have types of its own.
func (s *session) columnsOf(fields []pgconn.FieldDescription) ([]engine.Column, error) {
	if len(fields) == 0 {
		return nil, nil
	}
	columns := make([]engine.Column, len(fields))
	names := make([]string, len(fields))
	for i, field := range fields {
		columns[i].Name = field.Name
		names[i] = fmt.Sprintf("pg_catalog.format_type(%d, %d)", field.DataTypeOID, field.TypeModifier)
	}
	rows, err := s.ask("SELECT " + strings.Join(names, ", "))
	if err != nil {
		return nil, err
	}
	for i, name := range rows[0] {
		columns[i].Type = name.Text
	}
	return columns, nil
}

// valueOf reads a value in PostgreSQL's text form. What has no kind of its own, such as an array, NaN or a year BC, stays that text.
func valueOf(typeID uint32, data []byte) engine.Value {
	if data == nil {
		return engine.Value{}
	}
	text := string(data)
	switch typeID {
	case pgtype.BoolOID:
		return engine.Value{Kind: engine.Boolean, Text: strconv.FormatBool(text == "t")}
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID:
		return engine.Value{Kind: engine.Integer, Text: text}
	case pgtype.NumericOID:
		if endsInDigit(text) {
			return engine.Value{Kind: engine.Decimal, Text: text}
		}
	case pgtype.Float4OID, pgtype.Float8OID:
		if endsInDigit(text) {
			return engine.Value{Kind: engine.Float, Text: text}
		}
	case pgtype.DateOID, pgtype.TimestampOID:
		if isISO(text) {
			return engine.TimeOf(text)
		}
	case pgtype.TimestamptzOID:
		if isISO(text) {
			return engine.TimeOf(withOffsetMinutes(text))
		}
	case pgtype.ByteaOID:
		digits, isHex := strings.CutPrefix(text, `\x`)
		if bytes, err := hex.DecodeString(digits); isHex && err == nil {
			return engine.Value{Kind: engine.Binary, Text: string(bytes)}
		}
	}
	return engine.TextOf(text)
}

func endsInDigit(text string) bool {
	return text != "" && text[len(text)-1] >= '0' && text[len(text)-1] <= '9'
}

func isISO(text string) bool {
	return len(text) >= len("2006-01-02") && text[4] == '-' && endsInDigit(text)
}

// withOffsetMinutes turns the offset +02 into +02:00.
func withOffsetMinutes(text string) string {
	if text[len(text)-3] == ':' {
		return text
	}
	return text + ":00"
}
