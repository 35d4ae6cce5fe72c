package notion

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

// partSize is what Notion recommends for each part of a large file. Only one part is held in memory.
const partSize = 10 << 20

// maxSinglePart is the largest file that Notion takes in one request.
const maxSinglePart = 20_000_000

type newUpload struct {
	Mode  string `json:"mode"`
	Name  string `json:"filename"`
	Parts int64  `json:"number_of_parts,omitzero"`
}

type upload struct {
	ID string `json:"id"`
	// MIMEType is what Notion makes of the name's extension. Each part must state the same.
	MIMEType string `json:"content_type"`
}

// blockType is the kind of block that shows the file best.
func (u upload) blockType() string {
	kind, _, _ := strings.Cut(u.MIMEType, "/")
	switch {
	case u.MIMEType == "application/pdf":
		return "pdf"
	case kind == "image", kind == "audio", kind == "video":
		return kind
	}
	return "file"
}

// upload sends a workspace file to Notion, where no page has it yet.
func (c *connector) upload(ctx context.Context, name string) (upload, error) {
	content, stored, err := sdk.OpenRange(ctx, name, 0, 0)
	if err != nil {
		return upload{}, err
	}
	defer content.Close()
	// Nobody sees an upload until it is attached, and an unused one expires. So its requests are safe to repeat.
	ctx = rest.Reading(ctx)
	plan := newUpload{Mode: "single_part", Name: path.Base(stored.Name)}
	if stored.Size > maxSinglePart {
		plan.Mode = "multi_part"
		plan.Parts = (stored.Size + partSize - 1) / partSize
	}
	started, err := rest.Call[upload](ctx, c.api, rest.Request{Path: "/v1/file_uploads", JSON: plan})
	if err != nil {
		return upload{}, err
	}
	send := func(number string, size int64) error {
		part := rest.File{Field: "file", Name: plan.Name, MIMEType: started.MIMEType, Content: make([]byte, size)}
		if _, err := io.ReadFull(content, part.Content); err != nil {
			return fmt.Errorf("read %q: %w", name, err)
		}
		_, err := rest.Call[upload](ctx, c.api, rest.Request{
			Path: rest.Path("/v1/file_uploads/%s/send", started.ID), Form: rest.Query("part_number", number), Files: []rest.File{part},
		})
		return err
	}
	if plan.Parts == 0 {
		return started, send("", stored.Size)
	}
	for i := range plan.Parts {
		if err := send(strconv.FormatInt(i+1, 10), min(partSize, stored.Size-i*partSize)); err != nil {
			return upload{}, err
		}
	}
	return rest.Call[upload](ctx, c.api, rest.Request{Method: http.MethodPost, Path: rest.Path("/v1/file_uploads/%s/complete", started.ID)})
}

type attachInput struct {
	Page    string `json:"page" doc:"The URL or ID of a page, or of a block that holds others."`
	File    string `json:"workspace_file" doc:"The workspace file to upload."`
	Caption string `json:"caption,omitzero" doc:"Plain text to show below it."`
}

type uploadedMedia struct {
	Upload  named  `json:"file_upload"`
	Caption []span `json:"caption,omitempty"`
}

type mediaBlock struct {
	Type string `json:"type"`
	// Content has one member, which Type names.
	Content map[string]uploadedMedia `json:",embed"`
}

func (c *connector) attachFile(ctx context.Context, in attachInput) (sdk.Result, error) {
	ref, err := parseReference(in.Page)
	if err != nil {
		return sdk.Result{}, err
	}
	caption, err := spans(in.Caption)
	if err != nil {
		return sdk.Result{}, err
	}
	uploaded, err := c.upload(ctx, in.File)
	if err != nil {
		return sdk.Result{}, err
	}
	kind := uploaded.blockType()
	media := mediaBlock{kind, map[string]uploadedMedia{kind: {named{ID: uploaded.ID}, caption}}}
	added, err := rest.Call[list[variant]](ctx, c.api, rest.Request{
		Method: http.MethodPatch, Path: rest.Path("/v1/blocks/%s/children", ref.blockOrPage()), JSON: map[string][]mediaBlock{"children": {media}},
	})
	if err != nil {
		return sdk.Result{}, err
	}
	attached := block{Type: kind}
	if len(added.Results) > 0 {
		attached.ID = added.Results[0].ID
	}
	return sdk.JSON(map[string]block{"attached": attached})
}
