//go:build presidio

package controls

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

// startPresidio runs the example, and returns its URL.
func startPresidio(t *testing.T, model string) string {
	example, err := filepath.Abs("../../examples/presidio")
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), filepath.Join(example, ".venv/bin/python"), filepath.Join(example, "check.py"), "--port", "0", "--model", model)
	cmd.Env = []string{"CHECK_SECRET=" + checkSecret, "HOME=" + t.TempDir()}
	cmd.Stderr = t.Output()
	printed, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start(), "`make presidio` installs it")
	t.Cleanup(func() { _ = cmd.Wait() })
	url, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(url)
}

func TestPresidio(t *testing.T) {
	model := os.Getenv("PATCHBAY_TEST_SPACY_MODEL")
	url := startPresidio(t, model)
	r := start(t)
	d := r.desk(harness.Legacy)
	r.write("customer.txt", "Jane Miller wrote from jane@example.org. Her card is 4111 1111 1111 1111, and her account DE89370400440532013000. Grüße!")
	r.Run("server", "add", "notes", "--type", "filesystem", "--set", "root="+r.Dir, "-w", "default")

	assert.Contains(t, r.Fail("outside-check", "set", "--url", url, "--secret", "whsec_YW5vdGhlciBzZWNyZXQsIG5vdCBpdHM=", "--timeout", "1m"), "HTTP 401")
	r.Run("outside-check", "set", "--url", url, "--secret", checkSecret, "--timeout", "1m")
	c := r.sharedClient()

	name := "Jane Miller"
	if model != "" {
		name = "<PERSON>"
	}
	read := c.Call("notes__read_text_file", `{"path":"customer.txt"}`)
	assert.Contains(t, read.Text(), name+" wrote from <EMAIL_ADDRESS>. Her card is <CREDIT_CARD>, and her account <IBAN_CODE>. Grüße!")
	assert.NotContains(t, string(read.Result), "jane@")
	assert.Equal(t, "notes__read_text_file ok: the outside check changed its result", r.lastCall())

	assert.Equal(t, "The call was not run: the outside check refused it: its arguments hold personal data: CREDIT_CARD.",
		c.refused("desk__post", `{"text":"Charge 4111 1111 1111 1111"}`))
	assert.Contains(t, c.refused("desk__post", `{"text":"Write to <EMAIL_ADDRESS>"}`), "its arguments hold a placeholder")
	assert.Empty(t, d.take())

	const harmless = `{"text":"The build is green","n":1.50}`
	assert.Equal(t, harmless, c.raw("desk__post", harmless).Last().Text())
}
