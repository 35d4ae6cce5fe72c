package harness

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/gateway/oauth/oauthtest"
)

// Attend runs a command that signs in, such as `server connect`, and has the person act on the address that it prints.
func (p *Installation) Attend(person func(address string, terminal io.Writer), args ...string) (output string, err error) {
	p.t.Helper()
	cmd := p.Command(args...)
	terminal, err := cmd.StdinPipe()
	require.NoError(p.t, err)
	printed, err := cmd.StdoutPipe()
	require.NoError(p.t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(p.t, cmd.Start())
	defer cmd.Process.Kill() //nolint:errcheck // it has ended, unless the test failed
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		output += lines.Text() + "\n"
		if address := strings.TrimSpace(lines.Text()); strings.HasPrefix(address, "http") {
			person(address, terminal)
		}
	}
	return output, cmd.Wait()
}

// Approve is Attend with no browser: the person agrees, and pastes where that led. It returns the address of the consent page.
func (p *Installation) Approve(args ...string) (consent string) {
	p.t.Helper()
	output, err := p.Attend(func(address string, terminal io.Writer) {
		back, err := oauthtest.Approve(address)
		require.NoError(p.t, err)
		fmt.Fprintf(terminal, "\n %s \r\n", back)
		consent = address
	}, append(args, "--no-browser")...)
	require.NoError(p.t, err, output)
	return consent
}
