package files_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATableIsWrittenAndReadBack(t *testing.T) {
	server := serve(t, nil)
	rows := [][]any{{"Name", "Owes"}, {"=cmd()", 12.5}, {"007", nil, true}}
	assert.Equal(t, "Wrote due.csv (2 rows below the headings)", server.OK("write_table", args{"name": "due.csv", "rows": rows}).Text)
	assert.Equal(t, "Name,Owes\n'=cmd(),12.5\n007,,true\n", holds(server)["due.csv"])

	server.OK("write_table", args{"name": "due.xlsx", "rows": rows})
	const shown = "| =cmd() | 12.5 |  |\n| 007 |  | TRUE |"
	assert.Contains(t, server.OK("read_file", args{"name": "due.xlsx"}).Text, shown)

	assert.Contains(t, server.Fails("write_table", args{"name": "due.xlsx", "rows": rows, "overwrite": false}), "already has a file")
	assert.Contains(t, server.Fails("write_table", args{"name": "due.xlsx", "rows": [][]string{{strings.Repeat("a", 40_000)}}}), "cell A1")
	assert.Contains(t, server.OK("read_file", args{"name": "due.xlsx"}).Text, shown, "a failure leaves the old file")
}
