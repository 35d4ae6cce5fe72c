package mail

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyLoopbackMayDoWithoutTLS(t *testing.T) {
	for host, isOptional := range map[string]bool{
		"localhost": true, "127.0.0.1": true, "[::1]": true,
		"mail.example.com": false, "10.0.0.5": false, "localhost.example.com": false, "127.0.0.1.example.com": false,
	} {
		e, err := newEndpoint(imapProtocol, host, 143, "auto")
		require.NoError(t, err)
		assert.Equal(t, isOptional, e.tlsOptional, host)
	}
}

func TestThePortDecidesHowTLSStarts(t *testing.T) {
	for port, isImplicit := range map[int]bool{465: true, 587: false, 25: false} {
		e, err := newEndpoint(smtpProtocol, "mail.example.com", port, "auto")
		require.NoError(t, err)
		assert.Equal(t, isImplicit, e.implicitTLS, port)
	}
}
