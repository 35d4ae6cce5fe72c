package github

import (
	"context"
	"errors"
	"fmt"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

type newRepo struct {
	Name         string `json:"name" doc:"Its name, without the owner."`
	Organization string `json:"organization,omitzero" doc:"Its owner. By default your own account."`
	Description  string `json:"description,omitzero" doc:"One line about it."`
	Public       bool   `json:"public,omitzero" doc:"Lets anyone read it. By default it is private."`
}

// createRepo has GitHub make the first commit, which commit_files cannot.
func (c *connector) createRepo(ctx context.Context, in newRepo) (repository, error) {
	if err := checkNames(in.Name, in.Organization); err != nil {
		return repository{}, err
	}
	request := gh.CreateRepositoryRequest{Name: in.Name, Description: kit.Optional(in.Description), Private: new(!in.Public), AutoInit: new(true)}
	made, _, err := c.client.Repositories.Create(ctx, in.Organization, request)
	return repositoryOf(made), err
}

// checkNames refuses a name that GitHub would silently change, or that would lead to another endpoint.
func checkNames(names ...string) error {
	for _, name := range names {
		if name != "" && !isName(name) {
			return fmt.Errorf("%q is not a name: use only letters, digits, dots, dashes and underscores", kit.Clip(name, 200))
		}
	}
	return nil
}

type newFork struct {
	repoRef
	Organization string `json:"organization,omitzero" doc:"The fork's owner. By default your own account."`
	Name         string `json:"name,omitzero" doc:"The fork's name. By default the same."`
}

type fork struct {
	repository
	remarks
}

func (r repo) forkRepo(ctx context.Context, in newFork) (fork, error) {
	if err := checkNames(in.Name, in.Organization); err != nil {
		return fork{}, err
	}
	made, _, err := r.client.Repositories.CreateFork(ctx, r.owner, r.name, gh.CreateForkRequest{Organization: kit.Optional(in.Organization), Name: kit.Optional(in.Name)})
	shown := fork{repository: repositoryOf(made)}
	shown.notef("GitHub copies the commits in the background, which can take a few minutes.")
	if in.Name != "" && !strings.EqualFold(made.GetName(), in.Name) {
		shown.notef("The owner had this fork already, so it keeps its name.")
	}
	return shown, unlessAccepted(err)
}

// unlessAccepted drops the error by which the library reports that GitHub goes on in the background.
func unlessAccepted(err error) error {
	if _, accepted := errors.AsType[*gh.AcceptedError](err); accepted {
		return nil
	}
	return err
}
