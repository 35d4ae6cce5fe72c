package catalog

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/protocol"
	"github.com/patchbay-mcp/patchbay/workspace"
)

var pathRights = map[protocol.Setting_Folder]string{
	protocol.Setting_READ: "read the folders", protocol.Setting_WRITE: "read and change the folders", protocol.Setting_FILE: "read the files",
	protocol.Setting_DATABASE: "read, and with allow_writes change, the folder of the database",
}

// Rights says in words all that a plugin asks for.
func (c Connector) Rights() (rights []string) {
	add := func(format string, args ...any) { rights = append(rights, fmt.Sprintf(format, args...)) }
	if c.GetUsesNetwork() {
		add("open network connections")
	}
	if c.GetUsesFiles() {
		add("use the files of its workspaces")
	}
	for _, folder := range c.GetReads() {
		add("read %q", folder)
	}
	for _, folder := range c.GetWrites() {
		add("read and change %q", folder)
	}
	for _, s := range c.GetSettings() {
		if right := pathRights[s.GetFolder()]; right != "" && s.GetDefault() != "" {
			add("%s in its setting %s, by default %q", right, s.GetName(), s.GetDefault())
		} else if right != "" {
			add("%s in its setting %s", right, s.GetName())
		}
	}
	if o := c.GetOauth(); o != nil {
		add("have people sign in at %q, and get tokens from %q", o.GetAuthUrl(), o.GetTokenUrl())
		for _, scope := range o.GetScopes() {
			add("ask them for the scope %q", scope)
		}
	}
	return rights
}

// Beyond returns what a new version asks for that the one before did not.
func (c Connector) Beyond(before Connector) []string {
	granted := before.Rights()
	wider := slices.DeleteFunc(c.Rights(), func(right string) bool { return slices.Contains(granted, right) })
	for _, s := range c.GetSettings() {
		if before.Setting(s.GetName()).GetSecret() && !s.GetSecret() {
			wider = append(wider, "show its setting "+s.GetName()+", which was secret")
		}
	}
	return wider
}

// Reach returns the host folders that a server of the connector may read and write.
func (c Connector) Reach(values map[string]crypto.Secret) (read, write []string) {
	home, _ := os.UserHomeDir()
	expand := func(folders []string) (expanded []string) {
		for _, folder := range folders {
			if rest, inHome := strings.CutPrefix(folder, "~/"); inHome {
				folder = filepath.Join(home, rest)
			}
			expanded = append(expanded, folder)
		}
		return expanded
	}
	read = expand(c.GetReads())
	write = expand(c.GetWrites())
	for _, s := range c.GetSettings() {
		switch s.GetFolder() {
		case protocol.Setting_WRITE:
			write = append(write, Folders(s, values)...)
		case protocol.Setting_READ, protocol.Setting_FILE:
			read = append(read, Folders(s, values)...)
		case protocol.Setting_DATABASE:
			if c.allowsWrites(values) {
				write = append(write, Folders(s, values)...)
			} else {
				read = append(read, Folders(s, values)...)
			}
		default:
			// A kind from a later version grants nothing.
		}
	}
	return read, write
}

func (c Connector) allowsWrites(values map[string]crypto.Secret) bool {
	const name = "allow_writes"
	allowed, _ := c.Setting(name).Parse(string(values[name]))
	return allowed == true
}

// Databases returns the SQLite files among the paths of [Connector.Reach]. Each also needs its journal.
func (c Connector) Databases(values map[string]crypto.Secret) (files []string) {
	for _, s := range c.GetSettings() {
		if s.GetFolder() == protocol.Setting_DATABASE {
			files = append(files, Folders(s, values)...)
		}
	}
	return files
}

// Addresses returns, as URLs, the settings that say where the connector's
// secrets are sent: those named host (with port) or url, or ending in _host or _url.
// Only what was given counts: a default is the plugin's word, not the operator's.
func (c Connector) Addresses(values map[string]crypto.Secret) (addresses []string) {
	for _, s := range c.GetSettings() {
		name := s.GetName()
		value := strings.TrimSpace(string(values[name]))
		prefix, isHost := strings.CutSuffix("_"+name, "_host")
		switch {
		case value == "":
		case strings.HasSuffix("_"+name, "_url") && s.GetKind() == protocol.Setting_LIST:
			addresses = append(addresses, protocol.Items(value)...)
		case strings.HasSuffix("_"+name, "_url"):
			addresses = append(addresses, value)
		case isHost:
			port := strings.TrimPrefix(prefix+"_port", "_")
			if number, _ := c.Setting(port).Parse(string(values[port])); number != nil && c.Setting(port) != nil {
				value = net.JoinHostPort(strings.Trim(value, "[]"), fmt.Sprint(number))
			}
			addresses = append(addresses, "//"+value)
		}
	}
	return addresses
}

// Reroutes reports whether a change of settings sends the connector's secrets
// elsewhere: to another address or, by the setting auth, to another part of a
// request, which the service may store or echo.
func (c Connector) Reroutes(before, after map[string]crypto.Secret) bool {
	return !slices.Equal(c.Addresses(before), c.Addresses(after)) || before["auth"] != after["auth"]
}

// Consent completes a server's OAuth client with the endpoints of the manifest.
func (c Connector) Consent(client workspace.OAuth, values map[string]crypto.Secret) workspace.OAuth {
	var pairs []string
	for _, s := range c.GetSettings() {
		if !s.GetSecret() {
			pairs = append(pairs, "{"+s.GetName()+"}", strings.TrimSuffix(cmp.Or(string(values[s.GetName()]), s.GetDefault()), "/"))
		}
	}
	fill := strings.NewReplacer(pairs...).Replace
	o := c.GetOauth()
	client.AuthURL = fill(o.GetAuthUrl())
	client.TokenURL = fill(o.GetTokenUrl())
	client.AuthParams = o.GetAuthParams()
	client.Suggested = slices.DeleteFunc(slices.Clone(o.GetScopes()), func(scope string) bool {
		name, wanted, conditional := strings.Cut(o.GetOnlyIf()[scope], "=")
		value, _ := c.Setting(name).Parse(string(values[name]))
		items, _ := value.([]string)
		return conditional && fmt.Sprint(value) != wanted && !slices.Contains(items, wanted)
	})
	return client
}
