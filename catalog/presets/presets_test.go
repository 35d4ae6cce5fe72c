package presets_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/catalog/presets"
	"github.com/patchbay-mcp/patchbay/plugins"
)

func TestPresetsAreCompleteAndLeaveConnectorTypesFree(t *testing.T) {
	var types []string
	for _, p := range presets.All() {
		types = append(types, p.Type)
		assert.Regexp(t, `^[a-z0-9]+(-[a-z0-9]+)*$`, p.Type)
		assert.NotContains(t, plugins.Builtin, p.Type)
		assert.NotEmpty(t, p.Title, p.Type)
		assert.NotEmpty(t, p.Description, p.Type)
		assert.Regexp(t, `^https://\S+$`, p.URL)
		assert.Regexp(t, `^https://\S+$`, p.Docs)
		assert.Contains(t, []string{presets.AuthOAuth, presets.AuthBearer, presets.AuthNone}, p.Auth)
	}
	assert.IsIncreasing(t, types)
}

func TestFind(t *testing.T) {
	p, err := presets.Find("Stripe")
	require.NoError(t, err)
	assert.Equal(t, "https://mcp.stripe.com", p.URL)

	_, err = presets.Find("notion")
	assert.ErrorContains(t, err, "notion-hosted")
}
