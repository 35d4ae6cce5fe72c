package mysql

import (
	"database/sql/driver"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

func columnsOf(rows driver.Rows) []engine.Column {
	var columns []engine.Column
	for i, name := range rows.Columns() {
		typeName := rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i)
		columns = append(columns, engine.Column{Name: name, Type: strings.ToLower(typeName)})
	}
	return columns
}

func valueOf(typeName string, value driver.Value) engine.Value {
	switch value := value.(type) {
	case nil:
		return engine.Value{}
	case int64:
		return engine.IntegerOf(value)
	case uint64:
		return engine.Value{Kind: engine.Integer, Text: strconv.FormatUint(value, 10)}
	case float32:
		return engine.FloatOf(float64(value), 32)
	case float64:
		return engine.FloatOf(value, 64)
	case []byte:
		return bytesOf(typeName, value)
	}
	return engine.TextOf(fmt.Sprint(value))
}

func bytesOf(typeName string, data []byte) engine.Value {
	text := string(data)
	switch typeName {
	case "unsigned bigint":
		return engine.Value{Kind: engine.Integer, Text: withoutPadding(text)}
	case "decimal":
		return engine.Value{Kind: engine.Decimal, Text: withoutPadding(text)}
	case "bit":
		return engine.Value{Kind: engine.Integer, Text: new(big.Int).SetBytes(data).String()}
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "geometry", "vector":
		return engine.Value{Kind: engine.Binary, Text: text}
	case "date", "datetime", "timestamp":
		// A month or day of zero is no date.
		if strings.Contains(text, "-00") {
			break
		}
		if typeName == "timestamp" {
			text += "+00:00"
		}
		return engine.TimeOf(text)
	}
	return engine.TextOf(text)
}

// withoutPadding drops the zeros that ZEROFILL puts before a number.
func withoutPadding(number string) string {
	for len(number) > 1 && number[0] == '0' && number[1] != '.' {
		number = number[1:]
	}
	return number
}

// argumentsOf sends a number with a fraction as text, from which the server takes every digit.
func argumentsOf(statement engine.Statement) []driver.NamedValue {
	arguments := make([]driver.NamedValue, len(statement.Params))
	for i, value := range statement.Params {
		arguments[i].Ordinal = i + 1
		switch value.Kind {
		case engine.Null:
		case engine.Boolean:
			arguments[i].Value = value.Text == "true"
		case engine.Integer:
			arguments[i].Value = integerArgument(value.Text)
		default:
			arguments[i].Value = value.Text
		}
	}
	return arguments
}

func integerArgument(digits string) driver.Value {
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return n
	}
	if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
		return n
	}
	return digits
}
