package web

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSites(t *testing.T) {
	list, err := parseSites([]string{"Example.com, *.example.org", "https://bücher.example/", "example.net:443", "[::1]:81"})
	require.NoError(t, err)
	for address, allowed := range map[string]bool{
		"https://EXAMPLE.com./a": true, "http://example.com:8080": true, "https://a.b.example.org": true,
		"https://xn--bcher-kva.example": true, "https://example.net": true, "http://[0::1]:81": true,

		"https://www.example.com": false, "https://example.com.other.example": false, "https://other.example/example.com": false,
		"https://example.org": false, "https://myexample.org": false, "http://example.net": false, "http://[::1]": false,
	} {
		parsed, err := url.Parse(address)
		require.NoError(t, err)
		assert.Equal(t, allowed, list.allow(parsed), address)
	}
	for _, entry := range []string{"example.com/docs", "*", "10.0.0.0/8", ",", "a.*.example"} {
		_, err := parseSites([]string{entry})
		assert.ErrorContains(t, err, "is not a site", entry)
	}
}
