package files

import (
	"context"
	"errors"
	"fmt"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
	"github.com/patchbay-mcp/patchbay/plugins/internal/table"
)

type tableInput struct {
	Name      string         `json:"name" doc:"The file's name, ending in .xlsx, .csv or .tsv."`
	Columns   []string       `json:"columns,omitzero" doc:"The column headings. Without them, the first row is the headings."`
	Rows      [][]sdk.Scalar `json:"rows" doc:"The rows, each a list of text or numbers."`
	Overwrite bool           `json:"overwrite" default:"true" doc:"With false, fail if the file exists."`
}

func (*connector) writeTable(ctx context.Context, in tableInput) (string, error) {
	if len(in.Columns) == 0 && len(in.Rows) == 0 {
		return "", errors.New("the table is empty; give columns or rows")
	}
	if len(in.Columns) == 0 {
		in.Columns = kit.Each(in.Rows[0], func(cell sdk.Scalar) string { return table.FromJSON(cell.Value).Text })
		in.Rows = in.Rows[1:]
	}
	file, err := table.Store(ctx, in.Name, in.Overwrite, in.Columns, func(w table.Writer) error {
		for _, row := range in.Rows {
			cells := kit.Each(row, func(cell sdk.Scalar) table.Cell { return table.FromJSON(cell.Value) })
			if err := w.Row(cells); err != nil {
				return err
			}
		}
		return nil
	})
	return fmt.Sprintf("Wrote %s (%s below the headings)", file.Name, reply.Count(len(in.Rows), "row")), err
}
