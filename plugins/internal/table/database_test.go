package table

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATimeIsADateOnlyIfExcelKeepsItWhole(t *testing.T) {
	assert.Equal(t, ` s="2"><v>36526</v></c>`, string(appendValue(nil, Cell{Time, "2000-01-01"})))
	assert.Equal(t, ` s="3"><v>61.75</v></c>`, string(appendValue(nil, Cell{Time, "1900-03-01T18:00:00"})))
	for _, text := range []string{"1900-02-28", "2026-03-01T10:00:00+02:00", "2026-03-01T10:00:00.000001", "2026-02-30"} {
		assert.Contains(t, string(appendValue(nil, Cell{Time, text})), ">"+text+"</t>")
	}
}

func TestCSVTellsAnEmptyTextFromNULL(t *testing.T) {
	var file strings.Builder
	require.NoError(t, Write(&file, "a.csv", []string{"a", "b", "c"}, func(w Writer) error {
		return w.Row([]Cell{{}, {Text, ""}, {Text, "say \"hi\",\r\n"}})
	}))
	assert.Equal(t, "a,b,c\n,\"\",\"say \"\"hi\"\",\r\n\"\n", file.String())
}
