// Package connectors runs a whole task with each connector, through the built
// binary and against a fake of its service that keeps state.
package connectors

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type settings = map[string]string

// add puts a server in the default workspace.
func add(p *harness.Installation, name, kind string, values settings) {
	command := []string{"server", "add", name, "--type", kind, "-w", "default"}
	for setting, value := range values {
		command = append(command, "--set", setting+"="+value)
	}
	p.Run(command...)
}

// at is the settings of most connectors.
func at(url, token string) settings { return settings{"base_url": url, "token": token} }

// connect returns a client with a new key of a workspace.
func connect(t testing.TB, p *harness.Installation, gateway *harness.Gateway, workspace string) *harness.Client {
	return harness.Connect(t, gateway.URL+"/mcp", p.Run("key", "create", "-w", workspace), harness.Modern)
}

// succeed returns the text of a call that must not fail. Any goroutine may use it.
func succeed(t testing.TB, client *harness.Client, tool, arguments string) string {
	t.Helper()
	reply := client.Call(tool, arguments)
	assert.Nil(t, reply.Error, tool)
	assert.False(t, reply.IsError(), "%s: %s", tool, reply.Text())
	return reply.Text()
}
