//go:build services

package controls

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
)

// rsyslogConfig writes each message's parsed fields to a file that is named after its input.
const rsyslogConfig = `
global(workDirectory="%[1]s" defaultNetstreamDriverCAFile="%[1]s/cert.pem" defaultNetstreamDriverCertFile="%[1]s/cert.pem" defaultNetstreamDriverKeyFile="%[1]s/key.pem")
module(load="imtcp")
input(type="imtcp" name="tcp" address="127.0.0.1" port="%[2]s")
input(type="imtcp" name="tls" address="127.0.0.1" port="%[3]s" streamDriver.name="ossl" streamDriver.mode="1" streamDriver.authMode="anon")
template(name="file" type="string" string="%[1]s/%%inputname%%.log")
template(name="line" type="string" string="%%protocol-version%% %%syslogfacility%% %%syslogseverity-text%% %%hostname%% %%app-name%% %%msgid%%\t%%timereported:::date-rfc3339%%\t%%msg%%\n")
action(type="omfile" dynaFile="file" template="line")
`

// startRsyslog runs a real one on two ports of loopback.
func (r *rig) startRsyslog(plain, secure string) (stop func()) {
	config := r.write("rsyslog.conf", fmt.Sprintf(rsyslogConfig, r.Dir, plain, secure))
	program, err := exec.LookPath("rsyslogd")
	if err != nil {
		program = "/usr/sbin/rsyslogd" // Only root has that folder in its PATH.
	}
	cmd := exec.Command(program, "-n", "-f", config, "-i", "NONE")
	cmd.Stderr = r.t.Output()
	require.NoError(r.t, cmd.Start(), "install rsyslog and rsyslog-openssl")
	stop = func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	}
	r.t.Cleanup(stop)
	for _, port := range []string{plain, secure} {
		harness.Until(r.t, "rsyslog listens", func() bool {
			conn, err := net.Dial("tcp", "127.0.0.1:"+port)
			return err == nil && conn.Close() == nil
		})
	}
	return stop
}

func TestRsyslogGetsEveryRecordThroughARestart(t *testing.T) {
	r := start(t)
	// Two test servers lend their free ports, and a certificate for 127.0.0.1.
	first, second := httptest.NewServer(nil), httptest.NewTLSServer(nil)
	first.Close()
	second.Close()
	_, plain, _ := net.SplitHostPort(first.Listener.Addr().String())
	_, secure, _ := net.SplitHostPort(second.Listener.Addr().String())
	key, err := x509.MarshalPKCS8PrivateKey(second.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	r.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	authority := r.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: second.Certificate().Raw})))
	stop := r.startRsyslog(plain, secure)

	addSecure := destination("add tls --type syslog --backfill --url tls://127.0.0.1:" + secure)
	assert.Contains(t, r.Fail(addSecure...), "patchbay ca add")
	assert.Contains(t, r.Fail(destination("add wrong --type syslog --url tcp://127.0.0.1:"+secure)...), "not delivered")
	r.Run("ca", "add", authority)
	r.Run(addSecure...)
	r.Run(destination("add tcp --type syslog --backfill --url tcp://127.0.0.1:" + plain)...)
	r.desk(harness.Modern)
	r.Run("workspace", "enable", "default", "desk", "--read-only")
	caller := r.sharedClient()
	caller.Call("desk__post", `{}`)
	caller.Call("no “such”\ntool", `{}`)
	r.Run("audit") // This stores the last records, which only then count as pending.
	harness.Until(t, "all is delivered", func() bool { return r.json(destination("list")...).Get("#.pending").Raw == "[0,0]" })
	stop()
	for range 1500 {
		caller.ok("desk__read", `{}`)
	}
	r.awaitDestination("problem")
	r.startRsyslog(plain, secure)

	stored := xslices.Map(r.json("audit", "-n", "10000").Get("#.id").Array(), gjson.Result.String)
	slices.Sort(stored)
	for _, input := range []string{"tcp", "tls"} {
		var lines []string
		harness.Until(t, input+" has every record", func() bool {
			written, _ := os.ReadFile(filepath.Join(r.Dir, input+".log"))
			lines = slices.DeleteFunc(slices.Collect(strings.Lines(string(written))), func(line string) bool {
				return !strings.HasSuffix(line, "\n") || !strings.Contains(line, `"uid":"rec_`)
			})
			return len(lines) >= len(stored)
		})
		var ids, headers []string
		for _, line := range lines {
			fields := strings.Split(line, "\t")
			require.True(t, gjson.Valid(fields[2]), line)
			assert.Equal(t, gjson.Get(fields[2], "unmapped.at").Str, fields[1])
			headers = append(headers, fields[0])
			ids = append(ids, gjson.Get(fields[2], "metadata.uid").Str)
		}
		slices.Sort(ids)
		assert.Equal(t, stored, ids)
		assert.ElementsMatch(t, []string{"1 13 info 127.0.0.1 patchbay audit", "1 13 warning 127.0.0.1 patchbay audit"}, withoutRepeats(headers))
	}
}
