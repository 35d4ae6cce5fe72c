package engine_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

func TestParseURL(t *testing.T) {
	for text, want := range map[string]struct {
		account string
		mode    engine.TLSMode
	}{
		"postgres://ada:pw@db.example/shop":                                   {"ada@db.example:5432", engine.VerifyFull},
		"postgresql://ada@localhost:6432/shop?pgbouncer=true&schema=public":   {"ada@localhost:6432", engine.Prefer},
		"postgres://ada@db.example/a?sslmode=require&channel_binding=require": {"ada@db.example:5432", engine.Require},
		" mysql://ada:p@ss@[::1]/shop\n":                                      {"ada@[::1]:3306", engine.Prefer}, //nolint:gocritic // The spaces are what people paste.
		"mysql://ada@db.example/shop?ssl-mode=VERIFY_CA":                      {"ada@db.example:3306", engine.VerifyCA},
		"mariadb://ada@127.0.0.1.example?charset=utf8mb4":                     {"ada@127.0.0.1.example:3306", engine.VerifyFull},
		"mariadb://ada@db?sslmode=disable":                                    {"ada@db:3306", engine.Disable},
	} {
		server, err := engine.ParseURL(text)
		require.NoError(t, err, text)
		assert.Equal(t, want.account, server.Account())
		assert.Equal(t, want.mode, server.TLS.Mode, text)
	}
}

func TestURLsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"sqlite:///srv/app.db":                     `setting "file"`,
		"oracle://ada@db/shop":                     "must be like",
		"host=db user=ada":                         "must be like",
		"ada:pw@tcp(db:3306)/shop":                 "must be like",
		"postgres://ada@/shop":                     "one host",
		"postgres://ada@a,b/shop":                  "one host",
		"postgres://ada@db:70000/shop":             "one host",
		"postgres://ada:12/3@db/shop":              "percent-encoded",
		"postgres://ada@db/shop?host=other":        `take "host" out`,
		"postgres://ada@db/shop?passfile=/a":       `take "passfile" out`,
		"postgres://ada@db/shop?sslrootcert=/a":    `"ca"`,
		"postgres://ada@db/shop?sslmode=maybe":     "verify-full",
		"mysql://ada@db/shop?allowAllFiles=true":   `take "allowallfiles" out`,
		"mysql://ada@db/shop?multiStatements=true": `take "multistatements" out`,
	} {
		_, err := engine.ParseURL(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAPasswordIsReadWholeOrNotShown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := strings.Join(rapid.SliceOf(rapid.SampledFrom(strings.Fields("zq 7 / ? # @ : % & = ; é"))).Draw(t, "password"), "")
		server, err := engine.ParseURL("postgres://" + url.UserPassword("ada", password).String() + "@db/shop")
		require.NoError(t, err)
		assert.Equal(t, password, server.Password)

		server, err = engine.ParseURL("postgres://ada:" + password + "@db/shop")
		if err != nil {
			assert.NotContains(t, err.Error(), "zq")
		} else {
			assert.Equal(t, "ada@db:5432", server.Account())
		}
	})
}
