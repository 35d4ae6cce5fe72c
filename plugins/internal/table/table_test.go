package table

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func write(name string, columns []string, rows ...[]Cell) (string, error) {
	var file strings.Builder
	err := Write(&file, name, columns, func(w Writer) error {
		for _, row := range rows {
			if err := w.Row(row); err != nil {
				return err
			}
		}
		return nil
	})
	return file.String(), err
}

func TestTextStaysTextInCSV(t *testing.T) {
	file, err := write("T.CSV", []string{"=a"}, []Cell{{Text, " @SUM(A1)"}, {Number, "-1.50"}, {Number, "-Infinity"}, {Text, "a,\"b\"\n"}}, []Cell{{}})
	require.NoError(t, err)
	assert.Equal(t, "'=a\n' @SUM(A1),-1.50,'-Infinity,\"a,\"\"b\"\"\n\"\n\"\"\n", file)
}

func TestANumberThatExcelWouldChangeIsWrittenAsText(t *testing.T) {
	for number, fits := range map[string]bool{"-123456789012.345": true, "0.00": true, "1e20": true, "1234567890123456": false, "1e999": false, "1e-999": false, "NaN": false} {
		file, err := write("t.xlsx", nil, []Cell{{Number, number}})
		require.NoError(t, err)
		archive, err := zip.NewReader(strings.NewReader(file), int64(len(file)))
		require.NoError(t, err)
		sheet, err := fs.ReadFile(archive, sheetPart)
		require.NoError(t, err)
		assert.Equal(t, fits, bytes.Contains(sheet, []byte("<v>"+number+"</v>")), number)
		assert.Contains(t, string(sheet), ">"+number+"<")
	}
}

func TestWhatAWorkbookCannotHoldIsRefused(t *testing.T) {
	_, err := write("t.xlsx", nil, []Cell{{}, {Text, strings.Repeat("😀", 1<<14)}})
	require.ErrorContains(t, err, "cell B2 has over 32,767 characters")
	_, err = write("t.xlsx", make([]string, maxColumns+1))
	require.ErrorContains(t, err, "16,384 columns")
	_, err = write("t.xls", nil)
	require.ErrorContains(t, err, "must end in .xlsx, .csv or .tsv")
}

func TestColumnsHaveExcelsLetters(t *testing.T) {
	assert.Equal(t, "A Z AA ZZ XFD", strings.Join([]string{ColumnName(0), ColumnName(25), ColumnName(26), ColumnName(701), ColumnName(maxColumns - 1)}, " "))
}
