package connectors

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins/stocks/stockstest"
)

func TestStocksQuoteYearAndNewsOnFreePlans(t *testing.T) {
	fake := new(stockstest.Fake)
	service := apitest.Serve(t, fake, stockstest.Specs...)
	p := harness.Install(t)
	gateway := p.Serve()
	add(p, "stocks", "stocks", stockstest.Settings(service))
	client := connect(t, p, gateway, "default")
	type answer struct {
		Source    string    `json:"source"`
		Retrieved time.Time `json:"retrieved"`
		Skipped   []string  `json:"skipped"`
		Price     float64   `json:"price"`
		AsOf      string    `json:"as_of"`
		Bars      [][]any   `json:"bars"`
		Articles  []struct {
			Published time.Time `json:"published"`
		} `json:"articles"`
	}
	call := func(tool, source string) (a answer) {
		require.NoError(t, json.Unmarshal([]byte(succeed(t, client, "stocks__"+tool, `{"symbol":"ACME"}`)), &a))
		assert.Equal(t, source, a.Source, tool)
		assert.WithinDuration(t, time.Now(), a.Retrieved, time.Hour)
		return a
	}
	fake.Massive.SetPlan(stockstest.Plan{Requests: 2})

	quote := call("get_quote", "Finnhub")
	assert.Equal(t, 191.15, quote.Price)
	assert.Equal(t, "2026-03-31T15:59:30-04:00", quote.AsOf)
	require.Len(t, quote.Skipped, 1)
	assert.Contains(t, quote.Skipped[0], "plan does not cover")

	assert.InDelta(t, 261, len(call("get_price_history", "Massive").Bars), 1)

	news := call("get_news", "Finnhub")
	require.Len(t, news.Articles, 3)
	assert.WithinDuration(t, time.Now(), news.Articles[0].Published, 72*time.Hour)
	require.Len(t, news.Skipped, 1)
	assert.Contains(t, news.Skipped[0], "Massive is limiting the rate")

	fake.Massive.SetPlan(stockstest.Plan{})
	unknown := client.Call("stocks__get_quote", `{"symbol":"NOPE"}`)
	assert.True(t, unknown.IsError())
	assert.Contains(t, unknown.Text(), `no price for "NOPE"`)
}
