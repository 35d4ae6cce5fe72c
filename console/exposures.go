package console

import "github.com/patchbay-mcp/patchbay/admin/controls"

func exposuresPage(v *visit) error {
	exposures, err := controls.ListExposures.Run(v.ctx, v.client, v.ws)
	if err != nil {
		return err
	}
	return v.reply.render(exposuresView(v, windowOf(v, exposures, pageSize, func(e controls.Exposure) string { return e.Name })))
}

func forgetExposure(v *visit) error {
	forgotten, err := controls.ForgetExposure.Run(v.ctx, v.client, controls.OfExposure{InWorkspace: v.ws, Caller: v.input.text("caller")})
	return v.reply.done(err, v.links.inWorkspace("untrusted"), "Forgot what %s has read.", forgotten.Name)
}
