package connectors

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins/wialon/wialontest"
)

func TestWialonLocatesFencesReportsAndGrants(t *testing.T) {
	t.Parallel()
	fake, p := wialontest.New(), harness.Install(t)
	gateway := p.Serve()
	add(p, "files", "files", nil)
	add(p, "fleet", "wialon", at(apitest.Serve(t, fake).URL, wialontest.Token))
	client := connect(t, p, gateway, "default")
	call := func(tool, arguments string) string { return succeed(t, client, tool, arguments) }

	assert.Regexp(t, `"position":{"lat":52.521,"lon":13.405,.*"age_seconds":\d+}`, call("fleet__get_unit", `{"unit":"Truck 12"}`))

	fake.Wait(5 * time.Minute)
	call("fleet__create_geofence", `{"name":"Mitte","resource":"Acme","shape":"circle","points":[{"lat":52.52,"lon":13.4}],"size_m":1000}`)
	assert.Contains(t, call("fleet__check_geofences", `{"units":["Truck 12"],"geofences":["Mitte"]}`), `"inside":[{"id":"501/3","name":"Mitte"}]`)

	var second sync.WaitGroup
	second.Add(1)
	fake.Before("report/get_report_status", func() { // the first report holds the slot
		go func() {
			defer second.Done()
			call("fleet__export_report", `{"template":"Fleet summary","object":"Berlin","from":"2026-03-01","to":"2026-03-31","file":"march.pdf"}`)
		}()
	})
	require.Contains(t, call("fleet__run_report", `{"template":"Trips","object":"Truck 12"}`), "Trips for Truck 12")
	second.Wait()
	assert.Equal(t, "%PDF-1.4 Fleet summary for Berlin", p.Try("file", "download", "march.pdf", "-").Stdout)

	call("fleet__set_access", `{"user":"ana","item":"Truck 12","grant":["view"]}`)
	assert.Contains(t, call("fleet__get_access", `{"item":"Truck 12"}`), `"name":"ana","rights":["view"]`)
	assert.Equal(t, wialontest.State{Logins: 3, Sessions: 1}, fake.State(), "the connection test, the first session and the one after it ended")

	assert.NotContains(t, client.ToolNames(), "fleet__send_command")
	locate := []string{"call", "fleet__send_command", "unit=Truck 12", "command=Locate"}
	p.Fail(locate...)
	assert.Empty(t, fake.State().Commands)
	p.Run("server", "edit", "fleet", "--set", "allow_commands=true")
	p.Run(locate...)
	assert.Equal(t, []string{"Truck 12: Locate()"}, fake.State().Commands)

	require.True(t, gateway.Stop())
	assert.Zero(t, fake.State().Sessions, "the edit and the stop each ended a plugin")
}
