package github

import (
	"context"
	"fmt"
	"path"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

// treePage is how many paths one result has.
const treePage = 1000

type treeQuery struct {
	repoRef
	Ref    string `json:"ref,omitzero" doc:"A branch, tag or commit. By default the default branch."`
	Path   string `json:"path,omitzero" doc:"Only what is below this directory."`
	Cursor string `json:"cursor,omitzero" doc:"A next_cursor."`
}

// treePosition keeps the tree's id, so that a push between two pages skips nothing.
type treePosition struct {
	Tree   string `json:"t"`
	Offset int    `json:"o"`
}

func (r repo) getTree(ctx context.Context, in treeQuery) (found list[string], err error) {
	at, err := kit.Position[treePosition](in.Cursor)
	if err != nil {
		return found, err
	}
	if at.Tree == "" {
		at.Tree, err = r.orDefaultBranch(ctx, in.Ref)
		if err != nil {
			return found, err
		}
	}
	if err := checkSegments("ref", at.Tree); err != nil {
		return found, err
	}
	// The library puts the ref in the path as it is.
	tree, _, err := r.client.Git.GetTree(ctx, r.owner, r.name, rest.Path("%s", at.Tree), true)
	if err != nil {
		return found, err
	}
	directory := strings.TrimPrefix(path.Clean("/"+in.Path), "/")
	paths := pathsBelow(tree, directory)
	start := min(max(at.Offset, 0), len(paths))
	end := min(start+treePage, len(paths))
	found.Items = paths[start:end]
	found.Total = len(paths)
	if end < len(paths) {
		found.NextCursor = kit.Cursor(treePosition{tree.GetSHA(), end})
	}
	if tree.GetTruncated() {
		found.notef("GitHub lists only part of a tree this large: get_file lists any one directory.")
	} else if len(paths) == 0 && directory != "" {
		return found, fmt.Errorf("the repository has no directory %q at this ref: leave out path to see what it has", kit.Clip(directory, 200))
	}
	return found, nil
}

// pathsBelow returns the files below a directory, and its submodules with a slash at the end.
func pathsBelow(tree *gh.Tree, directory string) []string {
	paths := []string{}
	for _, entry := range tree.Entries {
		name := entry.GetPath()
		if entry.GetType() == "tree" || directory != "" && !strings.HasPrefix(name, directory+"/") {
			continue
		}
		if entry.GetType() == "commit" {
			name += "/"
		}
		paths = append(paths, name)
	}
	return paths
}
