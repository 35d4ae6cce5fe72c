package sdk

import (
	"context"
	"fmt"
	"io"
	"reflect"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/protocol"
)

// Plugin is a connector's definition, ready for [Serve].
type Plugin struct {
	manifest *protocol.Manifest
	tools    map[string]handler
	// toolNames is in the order of the manifest's tools.
	toolNames []string
	// ownData has the patterns of [OwnData].
	ownData   []string
	prompts   []prompt
	resources []resource

	// The connector's type is known only to the closures that use it.
	configure   func(env func(string) string) (connector any, err error)
	open, check func(ctx context.Context, connector any) error
	close       func(ctx context.Context, connector any) error
	offered     func(connector any, tool string) bool
	// find is nil without [ToolsOnOpen].
	find func(ctx context.Context, connector any) (Toolset, error)
	// serve, if set, speaks MCP in place of the SDK.
	serve func(ctx context.Context, in io.Reader, out io.Writer) error
}

// handler answers one request with the members of its result.
type handler func(ctx context.Context, connector any, arguments []byte) (any, error)

// Feature is something a connector of type C offers or needs.
type Feature[C any] func(*Plugin)

// New defines a plugin whose connector is the struct C. kind is its name in
// the catalog. New panics on a definition that cannot work, such as an input
// field with no description, so any test or run finds the mistake at once.
func New[C any](kind, description string, features ...Feature[C]) *Plugin {
	settings, fields := describeSettings(reflect.TypeFor[C]())
	nothing := func(context.Context, any) error { return nil }
	p := &Plugin{
		manifest: &protocol.Manifest{Type: kind, Description: description, Settings: settings},
		tools:    map[string]handler{},
		open:     nothing,
		check:    nothing,
		close:    nothing,
		offered:  func(any, string) bool { return true },
		configure: func(env func(string) string) (any, error) {
			connector := new(C)
			return connector, readSettings(reflect.ValueOf(connector).Elem(), settings, fields, env)
		},
	}
	for _, feature := range features {
		feature(p)
	}
	p.checkOwnData()
	return p
}

// Manifest describes the plugin. The caller must not change it.
func (p *Plugin) Manifest() *protocol.Manifest { return p.manifest }

// Version states the plugin's own version.
func Version[C any](version string) Feature[C] {
	return func(p *Plugin) { p.manifest.Version = version }
}

// UsesFiles asks for the workspace's files; see [OpenFile] and [WriteFile].
func UsesFiles[C any]() Feature[C] {
	return func(p *Plugin) { p.manifest.UsesFiles = true }
}

// UsesNetwork asks to open connections, which the sandbox otherwise refuses; see [Dial].
func UsesNetwork[C any]() Feature[C] {
	return func(p *Plugin) { p.manifest.UsesNetwork = true }
}

// Reads asks to read these folders of the host. A folder that the owner
// chooses is a setting with a folder tag instead.
func Reads[C any](folders ...string) Feature[C] {
	return func(p *Plugin) { p.manifest.Reads = append(p.manifest.Reads, folders...) }
}

// Writes is [Reads] for folders that the plugin also changes.
func Writes[C any](folders ...string) Feature[C] {
	return func(p *Plugin) { p.manifest.Writes = append(p.manifest.Writes, folders...) }
}

// OAuth is where a service's users give their consent. In the URLs, {name}
// stands for the value of that setting.
type OAuth struct {
	AuthURL, TokenURL string
	Scopes            []string
	AuthParams        map[string]string
	// OnlyIf maps a scope to "setting=value". It is then asked for only if that
	// setting has the value or, being a list, holds it.
	OnlyIf map[string]string
}

// UsesOAuth has the gateway run the consent and keep the tokens fresh; see [Token].
func UsesOAuth[C any](o OAuth) Feature[C] {
	return func(p *Plugin) {
		p.manifest.Oauth = &protocol.OAuth{AuthUrl: o.AuthURL, TokenUrl: o.TokenURL, Scopes: o.Scopes, AuthParams: o.AuthParams, OnlyIf: o.OnlyIf}
	}
}

// Offers lets the settings switch tools off. Such a tool stays in the catalog,
// but the server neither lists nor runs it.
func Offers[C any](offered func(connector *C, tool string) bool) Feature[C] {
	return func(p *Plugin) {
		p.offered = func(connector any, tool string) bool { return offered(connector.(*C), tool) }
	}
}

// Delegate leaves MCP to a server written with another library, which serve
// runs on the given streams until in ends. tools are its MCP tool objects, for
// the catalog. Package mcpgo does this for mark3labs/mcp-go.
func Delegate[C any](tools []string, serve func(ctx context.Context, in io.Reader, out io.Writer) error) Feature[C] {
	return func(p *Plugin) {
		p.manifest.Tools = tools
		p.serve = serve
	}
}

// OnOpen runs once, after the settings are read and before the first call. It
// is the place to build clients. Its context ends when it returns.
func OnOpen[C any](open func(*C, context.Context) error) Feature[C] {
	return func(p *Plugin) { p.open = hook(open) }
}

// OnCheck is the connection test, run when a server is saved or tested.
func OnCheck[C any](check func(*C, context.Context) error) Feature[C] {
	return func(p *Plugin) { p.check = hook(check) }
}

// OnClose runs once, when the input of an open plugin has closed and its calls
// have ended. It is the place to log out. Its context ends two seconds after the
// input did, and its error goes to the server's log. A plugin that is killed does not run it.
func OnClose[C any](end func(*C, context.Context) error) Feature[C] {
	return func(p *Plugin) { p.close = hook(end) }
}

// Confirm is an error with which a connection test has a person decide
// something, such as whether to trust a host key. If they agree, the setting
// gets the value and the test runs again.
type Confirm struct{ Question, Setting, Value string }

func (c *Confirm) Error() string { return c.Question }

func hook[C any](fn func(*C, context.Context) error) func(context.Context, any) error {
	return func(ctx context.Context, connector any) error { return fn(connector.(*C), ctx) }
}

func panicDefinition(format string, args ...any) {
	panic("sdk: " + fmt.Sprintf(format, args...))
}
