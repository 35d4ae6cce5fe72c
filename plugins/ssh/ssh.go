// Package ssh is the connector for one SSH host: commands, and files by SFTP.
package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
)

type connector struct {
	Host       string `json:"host" doc:"The host's name or address."`
	Port       int    `json:"port" default:"22" doc:"Its SSH port."`
	User       string `json:"user" doc:"The account. Its rights are all that limits the tools."`
	Password   string `json:"password,omitzero" secret:"true" doc:"The account's password, unless private_key is given."`
	PrivateKey string `json:"private_key,omitzero" secret:"true" doc:"The text of a private key, in OpenSSH or PEM form."`
	Passphrase string `json:"passphrase,omitzero" secret:"true" doc:"Unlocks private_key."`
	HostKey    string `json:"host_key,omitzero" doc:"The host's public key, SHA256 fingerprint or ssh-keyscan lines. Left out, the connection test offers to pin it."`

	// The gateway clears secrets when a setting that ends in _url changes.
	JumpURL        string `json:"jump_url,omitzero" doc:"A host to connect through, as ssh://user@host:port."`
	JumpPassword   string `json:"jump_password,omitzero" secret:"true" doc:"The password on the jump host."`
	JumpPrivateKey string `json:"jump_private_key,omitzero" secret:"true" doc:"The key for the jump host, if not private_key."`
	JumpPassphrase string `json:"jump_passphrase,omitzero" secret:"true" doc:"Unlocks jump_private_key."`
	JumpHostKey    string `json:"jump_host_key,omitzero" doc:"As host_key, for the jump host."`

	target *host
	pool   pool
}

// Plugin defines the SSH connector.
func Plugin() *sdk.Plugin {
	return sdk.New("ssh", "Run commands and transfer files on one host over SSH.",
		sdk.OwnData[connector]("make_directory", "write_file", "upload_file", "delete_path"),
		sdk.UsesNetwork[connector](),
		sdk.UsesFiles[connector](),
		sdk.OnOpen((*connector).open),
		sdk.OnCheck((*connector).check),

		sdk.ReadTool("list_directory", "List a folder on the host: permissions, size in bytes, time of change and name.", (*connector).listDirectory),
		sdk.ReadTool("stat", "Describe a file, folder or link on the host.", (*connector).stat),
		sdk.ReadTool("read_file", "Read a file on the host, or a range of its bytes. A document comes as Markdown.", (*connector).readFile),

		sdk.WriteTool("make_directory", "Create a folder and its parents on the host. One that exists is fine.", (*connector).makeDirectory),
		sdk.WriteTool("download_file", "Copy a file from the host to a new file of the workspace.", (*connector).download),
		sdk.DestructiveTool("run_command", "Run a command in the account's shell, with no terminal. Folder and variables do not carry over to the next.", (*connector).run),
		sdk.DestructiveTool("write_file", "Create or replace a file on the host, creating its folders.", (*connector).writeFile),
		sdk.DestructiveTool("upload_file", "Copy a file of the workspace to the host, creating its folders.", (*connector).upload),
		sdk.DestructiveTool("delete_path", "Delete a file, link or folder on the host for good.", (*connector).deletePath),
	)
}

func (c *connector) open(context.Context) (err error) {
	name := strings.Trim(strings.TrimSpace(c.Host), "[]")
	if strings.ContainsAny(name, "@/ ") || strings.Count(name, ":") == 1 {
		return errors.New(`setting "host" must be a name or address alone; user and port are settings of their own`)
	}
	if c.Port < 1 || c.Port > 65535 {
		return errors.New(`setting "port" must be from 1 to 65535`)
	}
	c.pool = newPool()
	c.target = &host{address: net.JoinHostPort(name, strconv.Itoa(c.Port)), user: strings.TrimSpace(c.User), password: c.Password}
	if err := c.target.readKeys(c.HostKey, c.PrivateKey, c.Passphrase); err != nil {
		return err
	}
	if c.JumpURL != "" {
		c.target.via, err = c.jumpHost()
		if err != nil {
			return err
		}
	}
	for h := c.target; h != nil; h = h.via {
		if h.signer == nil && h.password == "" {
			return fmt.Errorf("give the setting %q or %q", h.prefix+"private_key", h.prefix+"password")
		}
	}
	return nil
}

// jumpHost may share the target's key, but never its password, which it would learn.
func (c *connector) jumpHost() (*host, error) {
	u, err := url.Parse(c.JumpURL)
	if err != nil || u.Scheme != "ssh" || u.Hostname() == "" || strings.Contains(u.User.String(), ":") {
		return nil, errors.New(`setting "jump_url" must be like ssh://user@host:22, with no password`)
	}
	jump := &host{
		prefix: "jump_", address: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "22")),
		user: cmp.Or(u.User.Username(), c.target.user), password: c.JumpPassword, signer: c.target.signer,
	}
	return jump, jump.readKeys(c.JumpHostKey, c.JumpPrivateKey, c.JumpPassphrase)
}

func (c *connector) check(ctx context.Context) error {
	client, err := c.target.connect(ctx)
	if unknown, ok := errors.AsType[*unpinnedError](err); ok {
		return unknown.question()
	}
	if err != nil {
		return err
	}
	client.Close()
	return nil
}
