package telemetry

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/telemetry/doctor"
)

// faults runs the doctor with more variables, and names the checks that fail.
func faults(t *testing.T, p *harness.Installation, env ...string) (failed []string) {
	t.Helper()
	defer func(before []string) { p.Env = before }(p.Env)
	p.Env = append(p.Env, env...)
	outcome := p.Try("doctor", "--json")
	var checks []doctor.Check
	require.NoError(t, json.Unmarshal([]byte(outcome.Stdout), &checks), outcome.Stderr)
	for _, check := range checks {
		if check.Result == doctor.Failed {
			failed = append(failed, check.Name)
			assert.NotEmpty(t, check.Remedy)
		}
	}
	assert.Equal(t, min(len(failed), 1), outcome.Code)
	return failed
}

func TestTheDoctorOnARunningGateway(t *testing.T) {
	t.Parallel()
	r := start(t)
	assert.Regexp(t, `ok +server crm`, r.Run("doctor"))
	r.Run("server", "add", "bad", "--no-check", "--", harness.Build(t, harness.Module+"/e2e/fake"), "-broken")
	r.Try("server", "test", "bad")
	require.NoError(t, os.Remove(filepath.Join(r.Data, "master.key")))
	want := []string{"master key", "server bad"}
	assert.Equal(t, want, faults(t, r.Installation))
	assert.Equal(t, want, faults(t, r.Installation, "PATCHBAY_URL="+r.gateway.URL, "PATCHBAY_TOKEN="+r.Token()))
	r.Run("secrets", "rotate", "--master") // as it advises
	r.gateway.Stop()
	assert.Equal(t, want[1:], faults(t, r.Installation))
}

func TestAShellWithoutTheDatabaseURLStillFindsTheInstallation(t *testing.T) {
	t.Parallel()
	r := start(t)
	// As in a folder whose store is in Postgres.
	require.NoError(t, os.WriteFile(filepath.Join(r.Data, "uses-postgres"), nil, 0o600))
	_ = os.Remove(filepath.Join(r.Data, "patchbay.db"))
	r.Env = append(r.Env, "PATCHBAY_DATABASE_URL=")
	assert.Contains(t, r.Try("doctor").Stdout, "master key")
	r.Run("mcp", "stdio") // which fails if it finds no gateway
	r.gateway.Kill()
	assert.Equal(t, []string{"database"}, faults(t, r.Installation))
}

func TestTheDoctorOnAFolder(t *testing.T) {
	t.Parallel()
	p := harness.Install(t)
	assert.Empty(t, faults(t, p))
	assert.NoDirExists(t, p.Data)
	p.Run("status")
	assert.Empty(t, faults(t, p))

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	assert.Equal(t, []string{"listen address", "public URL", "TLS"},
		faults(t, p, "PATCHBAY_LISTEN="+taken.Addr().String(), "PATCHBAY_PUBLIC_URL=gateway", "PATCHBAY_TLS_CERT=missing.pem"))
	assert.Equal(t, []string{"database"}, faults(t, p, "PATCHBAY_DATABASE_URL=mysql://"))
	key := filepath.Join(p.Data, "master.key")
	assert.Equal(t, []string{"files"}, faults(t, p, "PATCHBAY_FILES_URL="+key))
	require.NoError(t, os.Chmod(key, 0o644))
	assert.Equal(t, []string{"data folder"}, faults(t, p))
	require.NoError(t, os.Remove(key))
	assert.Equal(t, []string{"master key"}, faults(t, p))
}
