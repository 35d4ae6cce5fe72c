// Package stocks is the connector for market data from Massive, formerly Polygon.io, and Finnhub.
package stocks

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/jellydator/ttlcache/v3"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/redact"
)

type connector struct {
	Token          string `json:"token,omitzero" secret:"true" doc:"A Massive (Polygon.io) API key. Give this, finnhub_token or both."`
	FinnhubToken   string `json:"finnhub_token,omitzero" secret:"true" doc:"A Finnhub API key."`
	BaseURL        string `json:"base_url" default:"https://api.massive.com" doc:"The address of Massive's API."`
	FinnhubBaseURL string `json:"finnhub_base_url" default:"https://finnhub.io/api/v1" doc:"The address of Finnhub's API."`

	massive, finnhub provider
	// secrets masks an error that a result quotes. The SDK masks only the errors that a tool returns.
	secrets      redact.Redactor
	hasSnapshots atomic.Bool
	results      *ttlcache.Cache[string, sdk.Result]
	refusals     *ttlcache.Cache[string, error]
}

// Plugin defines the Stocks connector.
func Plugin() *sdk.Plugin {
	return sdk.New("stocks", "Read stock quotes, price history, news and fundamentals from Massive (Polygon.io) and Finnhub.",
		sdk.OwnData[connector]("get_quote", "get_price_history", "get_financials", "get_metrics", "get_earnings*", "get_recommendations", "get_dividends", "get_splits", "get_indicator", "get_market_*"),
		sdk.UsesNetwork[connector](),
		sdk.OnOpen((*connector).open),
		sdk.OnCheck((*connector).check),

		sdk.ReadTool("search_symbols", "Find a ticker symbol by a company's name.", (*connector).searchSymbols),
		sdk.ReadTool("get_quote", "Get a stock's latest price. It may be delayed or a past close: see as_of and basis.", (*connector).getQuote),
		sdk.ReadTool("get_price_history", "Get price bars, oldest first, by default daily for the last year. A missing figure is null.", (*connector).getPriceHistory),
		sdk.ReadTool("get_company", "Get a company's profile and market value.", (*connector).getCompany),
		sdk.ReadTool("get_news", "List news of a company or the market, newest first, by default of the last 30 days.", (*connector).getNews),
		sdk.ReadTool("get_financials", "Get financial statements, newest first.", (*connector).getFinancials),
		sdk.ReadTool("get_metrics", "Get valuation, profitability and debt ratios.", (*connector).getMetrics),
		sdk.ReadTool("get_earnings", "List quarterly earnings per share against estimates, newest first. Needs Finnhub, whose plan sets how far back.", (*connector).getEarnings),
		sdk.ReadTool("get_earnings_calendar", "List earnings releases, earliest first, by default of the next 90 days for a symbol or 7 for all. Needs Finnhub.", (*connector).getEarningsCalendar),
		sdk.ReadTool("get_recommendations", "Count analysts' ratings by month, newest first. Needs Finnhub.", (*connector).getRecommendations),
		sdk.ReadTool("get_dividends", "List dividends by ex-dividend date, newest first, announced ones included.", (*connector).getDividends),
		sdk.ReadTool("get_splits", "List stock splits, newest first, announced ones included.", (*connector).getSplits),
		sdk.ReadTool("get_indicator", "Get a technical indicator of split-adjusted closes, newest first. Needs Massive.", (*connector).getIndicator),
		sdk.ReadTool("get_market_movers", "List today's top 20 US gainers or losers. Needs a paid Massive plan.", (*connector).getMarketMovers),
		sdk.ReadTool("get_market_status", "Tell whether a stock market is open.", (*connector).getMarketStatus),
	)
}

func (c *connector) open(context.Context) error {
	if strings.TrimSpace(c.Token+c.FinnhubToken) == "" {
		return errors.New(`set "token" to a Massive (Polygon.io) key, "finnhub_token" to a Finnhub key, or both`)
	}
	c.secrets = redact.New(redact.Secret{Name: "token", Value: c.Token}, redact.Secret{Name: "finnhub_token", Value: c.FinnhubToken})
	c.results = newResults()
	c.refusals = newRefusals()
	return errors.Join(c.openMassive(), c.openFinnhub())
}

// check tries each key, since a fallback would hide a wrong one.
func (c *connector) check(ctx context.Context) error {
	var massive, finnhub error
	if c.massive.api != nil {
		_, massive = c.massiveStatus(ctx)
	}
	if c.finnhub.api != nil {
		_, finnhub = c.finnhubStatus(ctx, unitedStates)
	}
	return errors.Join(massive, finnhub)
}
