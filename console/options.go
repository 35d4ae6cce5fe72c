package console

import (
	"github.com/patchbay-mcp/patchbay/admin/people"
	"github.com/patchbay-mcp/patchbay/admin/workspaces"
)

func optionsPage(v *visit) error {
	w, err := workspaces.GetWorkspace.Run(v.ctx, v.client, v.ws)
	if err != nil {
		return err
	}
	if err := v.actor.May(workspaces.SetOptions.Access, v.ws.Place()); err != nil {
		return err
	}
	readers, err := people.ListCaptureReaders.Run(v.ctx, v.client, v.ws)
	if err != nil {
		return err
	}
	return v.reply.render(optionsView(v, w, readers))
}

func setOptions(v *visit) error {
	w, err := workspaces.GetWorkspace.Run(v.ctx, v.client, v.ws)
	if err != nil {
		return err
	}
	options := w.Options.List()
	edit := workspaces.OptionsEdit{Options: changedOptions(v, options, options.Shown())}
	_, err = workspaces.SetOptions.Run(v.ctx, v.client, workspaces.OptionsInput{InWorkspace: v.ws, Revision: v.input.revision(), Body: edit})
	return v.reply.done(err, v.links.inWorkspace("settings"), "Saved.")
}
