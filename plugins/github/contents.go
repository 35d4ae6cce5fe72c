package github

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v93/github"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/excerpt"
)

// maxEntries is where GitHub ends a directory's listing.
const maxEntries = 1000

type fileRef struct {
	repoRef
	Path string `json:"path,omitzero" doc:"Left out, the root directory."`
	Ref  string `json:"ref,omitzero" doc:"A branch, tag or SHA; else the default branch."`
	excerpt.Range
}

type entry struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Size int    `json:"size,omitzero"`
	// Target is where a link or submodule leads, and SHA the submodule's commit.
	Target string `json:"target,omitzero"`
	SHA    string `json:"sha,omitzero"`
}

func entryOf(c *gh.RepositoryContent) entry {
	shown := entry{Name: c.GetName(), Type: c.GetType(), Size: c.GetSize(), Target: c.GetTarget() + c.GetSubmoduleGitURL()}
	// Listings call a submodule a file.
	if shown.Type == "submodule" || shown.Type == "file" && c.DownloadURL == nil {
		shown.Type = "submodule"
		shown.SHA = c.GetSHA()
	}
	return shown
}

func (r repo) getFile(ctx context.Context, in fileRef) (sdk.Result, error) {
	name := strings.Trim(strings.TrimPrefix(in.Path, "./"), "/")
	if name == "." {
		name = ""
	}
	if err := checkSegments("path", name); name != "" && err != nil {
		return sdk.Result{}, err
	}
	file, entries, _, err := r.client.Repositories.GetContents(ctx, r.owner, r.name, name, &gh.RepositoryContentGetOptions{Ref: in.Ref})
	switch {
	case err != nil:
		return sdk.Result{}, err
	case file == nil:
		directory := list[entry]{Items: kit.Each(entries, entryOf)}
		if len(entries) >= maxEntries {
			directory.notef("GitHub lists only the first %d entries: search_code with path: finds other files.", maxEntries)
		}
		return sdk.JSON(directory)
	case file.GetType() != "file":
		return sdk.JSON(entryOf(file))
	}
	return in.Read(ctx, excerpt.File{URI: file.GetHTMLURL(), Name: name, Streamed: true, Fetch: func(offset, length int64) ([]byte, int64, error) {
		content, err := r.openFile(ctx, file)
		if err != nil {
			return nil, 0, err
		}
		defer content.Close()
		if _, err := io.Copy(io.Discard, io.LimitReader(content, offset)); err != nil {
			return nil, 0, err
		}
		data, err := io.ReadAll(io.LimitReader(content, length))
		return data, int64(file.GetSize()), err
	}})
}

// openFile streams a file of over 1 MB, which GitHub describes without its content.
func (r repo) openFile(ctx context.Context, file *gh.RepositoryContent) (io.ReadCloser, error) {
	if file.GetEncoding() != "none" {
		content, err := file.GetContent()
		if err != nil {
			return nil, fmt.Errorf("GitHub sent the file in a form that cannot be read (%w): try again later", err)
		}
		return io.NopCloser(strings.NewReader(content)), nil
	}
	resp, err := r.api.Download(ctx, rest.Request{
		Path: r.path() + rest.Path("/git/blobs/%s", file.GetSHA()), Header: http.Header{"Accept": {"application/vnd.github.raw+json"}},
	})
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}
