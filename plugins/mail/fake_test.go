//go:build !services || !unix

package mail_test

import (
	"testing"

	"github.com/patchbay-mcp/patchbay/plugins/mail/mailtest"
)

// startHost runs stand-ins. With the build tag services, the same tests run on Dovecot and Exim.
func startHost(t *testing.T, options mailtest.Options) *mailtest.Host {
	return mailtest.Start(t, options)
}
