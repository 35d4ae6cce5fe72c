package files

import (
	"context"
	"io"
	"time"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins/internal/excerpt"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

// sniffed is how much of a file shows its type.
const sniffed = 512

type named struct {
	Name string `json:"name" doc:"The file, such as reports/summary.pdf."`
}

func fetch(ctx context.Context, name string, offset, length int64) ([]byte, sdk.File, error) {
	content, file, err := sdk.OpenRange(ctx, name, offset, length)
	if err != nil {
		return nil, file, hint(ctx, name, err)
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	return data, file, err
}

type readInput struct {
	named
	excerpt.Range
}

func (*connector) read(ctx context.Context, in readInput) (sdk.Result, error) {
	return in.Read(ctx, excerpt.File{URI: uriOf(in.Name), Name: in.Name, Fetch: func(offset, length int64) ([]byte, int64, error) {
		data, file, err := fetch(ctx, in.Name, offset, length)
		return data, file.Size, err
	}})
}

type description struct {
	Name     string    `json:"name"`
	Size     int64     `json:"size"`
	Type     string    `json:"type"`
	Modified time.Time `json:"modified"`
	URI      string    `json:"uri"`
}

func (*connector) describe(ctx context.Context, in named) (description, error) {
	start, file, err := fetch(ctx, in.Name, 0, sniffed)
	return description{file.Name, file.Size, reply.MediaType(file.Name, start), file.Modified, uriOf(file.Name)}, err
}

type linkInput struct {
	named
	Seconds int `json:"expires_in" default:"3600" min:"1" max:"604800" doc:"Seconds until the link stops working."`
}

type link struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
}

func (*connector) link(ctx context.Context, in linkInput) (link, error) {
	url, expires, err := sdk.LinkFile(ctx, in.Name, time.Duration(in.Seconds)*time.Second)
	return link{url, expires}, hint(ctx, in.Name, err)
}
