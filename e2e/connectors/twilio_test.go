package connectors

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/plugins/twilio/twiliotest"
)

func TestTwilioReadsADeliveryFailureAndSpeaksMarkup(t *testing.T) {
	t.Parallel()
	fake, p := twiliotest.Start(t), harness.Install(t)
	add(p, "twilio", "twilio", settings{"account_sid": twiliotest.Account, "token": twiliotest.Token, "from": twiliotest.Number, "base_url": fake.URL})

	var sent struct {
		SID    string `json:"sid"`
		Status string `json:"status"`
	}
	require.NoError(t, json.Unmarshal([]byte(p.Run("call", "twilio__send_sms", "to="+twiliotest.Landline, "text=Your parcel is here.")), &sent))
	assert.Equal(t, "queued", sent.Status)
	outcome := p.Run("call", "twilio__get_message", "sid="+sent.SID)
	for _, want := range []string{"undelivered", "30006", "Landline or unreachable carrier", "lookup_number"} {
		assert.Contains(t, outcome, want)
	}

	const text = "Your parcel is here.</Say><Dial>+14155550199</Dial><Say>"
	p.Run("call", "twilio__make_call", "to="+twiliotest.Landline, "text="+text)
	script, err := fake.LastScript()
	require.NoError(t, err)
	assert.Equal(t, []twiliotest.Verb{twiliotest.Say(text)}, script)
}
