package sql_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
	"github.com/patchbay-mcp/patchbay/plugins/sql"
)

func TestDefinition(t *testing.T) { sdktest.Snapshot(t, sql.Plugin()) }

func TestSettingsThatCannotWork(t *testing.T) {
	for _, c := range []struct {
		given settings
		want  string
	}{
		{nil, `"url" for PostgreSQL`},
		{settings{"url": "postgres://ada@localhost/a", "file": "/a.db"}, "not both"},
		{settings{"url": "postgres://localhost/a"}, "name the account"},
		{settings{"url": "postgres://ada@localhost/a", "max_rows": "0"}, "at least 1"},
		{settings{"url": "postgres://ada@localhost/a", "timeout_seconds": "0"}, "from 1 to"},
		{settings{"url": "postgres://ada@localhost/a", "ca": "/etc/ca.pem"}, "text of a PEM file"},
		{settings{"url": "mysql://ada@localhost/a", "client_key": "nonsense"}, "client_certificate"},
	} {
		assert.ErrorContains(t, sdktest.New(t, sql.Plugin(), c.given).Open(), c.want)
	}
}

func TestConnectionsObeyTheAddressRules(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = conn.Close()
		}
	}()
	for _, scheme := range []string{"postgres", "mysql"} {
		server := sdktest.Start(t, sql.Plugin(), settings{"url": scheme + "://ada:hunter2-secret@" + listener.Addr().String() + "/shop"})
		hungUp := server.Fails("query", args{"sql": "SELECT 1"})
		assert.Contains(t, hungUp, "could not start a session")
		assert.NotContains(t, hungUp, "hunter2")

		server.Allow()
		assert.Contains(t, server.Fails("query", args{"sql": "SELECT 1"}), "patchbay network allow 127.0.0.1")
	}
}
