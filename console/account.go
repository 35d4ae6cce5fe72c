package console

import (
	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/admin/people"
	"github.com/patchbay-mcp/patchbay/workspace"
)

func accountPage(v *visit) error {
	me, err := people.GetAccount.Run(v.ctx, v.client, admin.None{})
	if err != nil {
		return err
	}
	tokens, err := people.ListTokens.Run(v.ctx, v.client, admin.None{})
	if err != nil {
		return err
	}
	connections, err := loadConnections(v)
	if err != nil {
		return err
	}
	return v.reply.render(accountView(v, me, tokens, connections))
}

func editAccount(v *visit) error {
	var in people.AccountInput
	in.Body.Name = new(v.input.text("name"))
	_, err := people.EditAccount.Run(v.ctx, v.client, in)
	v.cookies.set(themeCookie, v.input.text("theme"), preferenceLife)
	return v.reply.done(err, "/account", "Saved.")
}

func changePassword(v *visit) error {
	var in people.AccountInput
	in.Body.Password = v.input.raw("password")
	in.Body.OldPassword = v.input.raw("old_password")
	if in.Body.Password == "" {
		return invalid("password", "type the new password")
	}
	_, err := people.EditAccount.Run(v.ctx, v.client, in)
	return v.reply.done(err, signInPath, "Your password is changed, and you are signed out everywhere.")
}

func createToken(v *visit) error {
	var in people.CreateTokenInput
	in.Body.Name = v.input.text("name")
	in.Body.ExpiresIn = v.input.text("expires_in")
	in.Body.Scope = workspace.Scope(v.input.text("scope"))
	token, err := people.CreateToken.Run(v.ctx, v.client, in)
	use := "`patchbay` manages this gateway"
	if token.Scope == workspace.AuditScope {
		use = "`patchbay audit --org NAME` reads the audit log"
	}
	return v.made(err, shownOnce("Your new token", "Copy it now: it is not shown again. With these variables, "+use+" from any machine.",
		"export PATCHBAY_URL="+v.backend.URL+"\nexport PATCHBAY_TOKEN="+token.Token), accountPage)
}

func revokeToken(v *visit) error {
	_, err := people.RevokeToken.Run(v.ctx, v.client, people.OfToken{ID: v.input.text("id")})
	return v.reply.done(err, "/account", "The token is revoked.")
}
