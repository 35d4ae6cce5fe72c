package google

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
)

func fileResult(f apiFile, err error) (sdk.Result, error) {
	return kit.Result(f.compact(), err)
}

// create posts a new file's description to path, with folder as its parent.
func (c *connector) create(ctx context.Context, path, folder string, change apiFileChange) (_ sdk.Result, err error) {
	change.Parents, err = folderIDs(folder)
	if err != nil {
		return sdk.Result{}, err
	}
	return fileResult(rest.Call[apiFile](ctx, c.drive, rest.Request{Path: path, Query: inAnyDrive("fields", fileFields), JSON: change}))
}

type newFolder struct {
	Name string `json:"name" doc:"Its name."`
	placement
}

func (c *connector) createFolder(ctx context.Context, in newFolder) (sdk.Result, error) {
	return c.create(ctx, driveFiles, in.Folder, apiFileChange{Name: in.Name, MIMEType: nativeTypePrefix + "folder"})
}

type fileTarget struct {
	fileRef
	Name string `json:"name,omitzero" doc:"The new name."`
	placement
}

func (c *connector) copyFile(ctx context.Context, in fileTarget) (sdk.Result, error) {
	id, err := fileID(in.File)
	if err != nil {
		return sdk.Result{}, err
	}
	return c.create(ctx, rest.Path(driveFiles+"/%s/copy", id), in.Folder, apiFileChange{Name: in.Name})
}

type fileChange struct {
	fileTarget
	Trashed *bool `json:"trashed,omitzero" doc:"true moves it to the trash, false restores it."`
}

func (c *connector) updateFile(ctx context.Context, in fileChange) (sdk.Result, error) {
	if in.Name == "" && in.Folder == "" && in.Trashed == nil {
		return sdk.Result{}, errors.New("there is nothing to change: give name, folder or trashed")
	}
	id, err := fileID(in.File)
	if err != nil {
		return sdk.Result{}, err
	}
	options := inAnyDrive("fields", fileFields)
	if in.Folder != "" {
		old, err := c.file(ctx, id)
		if err != nil {
			return sdk.Result{}, err
		}
		// The lookup turns "root" into that folder's real ID.
		folder, err := c.file(ctx, in.Folder)
		if err != nil {
			return sdk.Result{}, err
		}
		if !slices.Contains(old.Parents, folder.ID) {
			options = inAnyDrive("fields", fileFields, "addParents", folder.ID, "removeParents", strings.Join(old.Parents, ","))
		}
	}
	return fileResult(rest.Call[apiFile](ctx, c.drive, rest.Request{
		Method: http.MethodPatch, Path: rest.Path(driveFiles+"/%s", id), Query: options, JSON: apiFileChange{Name: in.Name, Trashed: in.Trashed},
	}))
}

type share struct {
	fileRef
	Type    string `json:"type" enum:"user,group,domain,anyone" default:"user" doc:"Who gets it; anyone is all who have the link."`
	With    string `json:"with,omitzero" doc:"The user's or group's address, or the domain."`
	Role    string `json:"role" enum:"reader,commenter,writer" default:"reader" doc:"What they may do."`
	Notify  bool   `json:"notify" default:"true" doc:"Mail the user or group."`
	Message string `json:"message,omitzero" doc:"Text for that mail."`
}

type permission struct {
	ID     string `json:"id,omitzero"`
	Type   string `json:"type"`
	Role   string `json:"role"`
	Email  string `json:"emailAddress,omitzero"`
	Domain string `json:"domain,omitzero"`
}

func (c *connector) shareFile(ctx context.Context, in share) (sdk.Result, error) {
	id, err := fileID(in.File)
	if err != nil {
		return sdk.Result{}, err
	}
	body := permission{Type: in.Type, Role: in.Role}
	options := inAnyDrive("fields", "id,type,role,emailAddress,domain")
	switch with := strings.TrimSpace(in.With); {
	case (with == "") != (in.Type == "anyone"):
		return sdk.Result{}, errors.New("give with for a user, group or domain, and leave it out for anyone")
	case in.Type == "domain":
		body.Domain = with
	case in.Type != "anyone":
		addresses, err := email.ParseAddresses(with)
		if err != nil {
			return sdk.Result{}, err
		}
		if len(addresses) != 1 {
			return sdk.Result{}, errors.New("with takes one address: share once for each")
		}
		body.Email = addresses[0].Address
		options.Set("sendNotificationEmail", strconv.FormatBool(in.Notify))
	}
	if in.Message != "" {
		if body.Email == "" || !in.Notify {
			return sdk.Result{}, errors.New("a message is sent only to a user or group, with notify: leave it out")
		}
		options.Set("emailMessage", in.Message)
	}
	return kit.Result(rest.Call[permission](ctx, c.drive, rest.Request{Path: rest.Path(driveFiles+"/%s/permissions", id), Query: options, JSON: body}))
}
