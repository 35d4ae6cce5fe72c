package stocks

import (
	"context"
	"errors"
	"net/url"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

// million is the unit of Finnhub's market values and share counts.
const million = 1e6

type listing struct {
	Symbol   string `json:"symbol"`
	Name     string `json:"name"`
	Type     string `json:"type,omitzero"`
	Exchange string `json:"exchange,omitzero"`
}

type massiveTicker struct {
	Ticker      string  `json:"ticker"`
	Name        string  `json:"name"`
	Type        string  `json:"type"`
	Exchange    string  `json:"primary_exchange"`
	Currency    string  `json:"currency_name"`
	Industry    string  `json:"sic_description"`
	Description string  `json:"description"`
	Website     string  `json:"homepage_url"`
	Listed      string  `json:"list_date"`
	Delisted    string  `json:"delisted_utc"`
	MarketCap   float64 `json:"market_cap"`
	Shares      float64 `json:"weighted_shares_outstanding"`
	Employees   float64 `json:"total_employees"`
}

func (t massiveTicker) listing() listing { return listing{t.Ticker, t.Name, t.Type, t.Exchange} }

type symbolQuery struct {
	Query string `json:"query" doc:"Part of a name or ticker."`
	Limit int    `json:"limit" default:"20" min:"1" max:"100" doc:"Page size."`
	choice
	paging
}

type matches struct {
	Matches []listing `json:"matches"`
	origin
}

// searchSymbols asks Finnhub first: it ranks its matches, where Massive sorts them by ticker.
func (c *connector) searchSymbols(ctx context.Context, in symbolQuery) (sdk.Result, error) {
	if strings.TrimSpace(in.Query) == "" {
		return sdk.Result{}, errors.New("the query is empty: give part of a name or ticker")
	}
	finnhub := func(ctx context.Context, at position) (result, error) {
		reply, err := rest.Get[struct {
			Result []struct {
				Symbol string `json:"symbol"`
				Name   string `json:"description"`
				Type   string `json:"type"`
			} `json:"result"`
		}](ctx, c.finnhub.api, "/search", url.Values{"q": {in.Query}})
		if err == nil && reply.Result == nil {
			err = c.finnhub.unusable("it has no list of matches")
		}
		found, next := cut(reply.Result, at, in.Limit)
		out := &matches{origin: listed(len(found), next)}
		for _, m := range found {
			out.Matches = append(out.Matches, listing{Symbol: m.Symbol, Name: m.Name, Type: m.Type})
		}
		return out, err
	}
	massive := func(ctx context.Context, at position) (result, error) {
		found, next, err := fromMassive[[]massiveTicker](ctx, c, "/v3/reference/tickers",
			url.Values{"search": {in.Query}, "market": {"stocks"}, "limit": {digits(in.Limit)}}, at)
		return &matches{kit.Each(found, massiveTicker.listing), listed(len(found), next)}, err
	}
	return c.ask(ctx, question{args: in, source: in.Source, cursor: in.Cursor}, step{&c.finnhub, finnhub}, step{&c.massive, massive})
}

type companyQuery struct {
	stock
	choice
}

type company struct {
	listing
	Country     string  `json:"country,omitzero"`
	Industry    string  `json:"industry,omitzero"`
	Description string  `json:"description,omitzero"`
	Website     string  `json:"website,omitzero"`
	Listed      string  `json:"listed,omitzero"`
	Delisted    string  `json:"delisted,omitzero"`
	Currency    string  `json:"currency,omitzero"`
	MarketCap   float64 `json:"market_cap,omitzero"`
	Shares      float64 `json:"shares_outstanding,omitzero"`
	Employees   float64 `json:"employees,omitzero"`
	origin
}

func (c *connector) getCompany(ctx context.Context, in companyQuery) (sdk.Result, error) {
	massive := func(ctx context.Context, _ position) (result, error) {
		t, _, err := fromMassive[massiveTicker](ctx, c, rest.Path("/v3/reference/tickers/%s", string(in.Symbol)), nil, position{})
		if err == nil && t.Ticker == "" {
			err = c.massive.lacks("company", in.Symbol)
		}
		return &company{
			listing: t.listing(), Industry: t.Industry, Description: kit.Clip(t.Description, 2000), Website: t.Website, Listed: t.Listed,
			Delisted: t.Delisted, Currency: strings.ToUpper(t.Currency), MarketCap: rounded(t.MarketCap, 0), Shares: t.Shares, Employees: t.Employees,
		}, err
	}
	finnhub := func(ctx context.Context, _ position) (result, error) {
		p, err := rest.Get[struct {
			Ticker    string  `json:"ticker"`
			Name      string  `json:"name"`
			Exchange  string  `json:"exchange"`
			Country   string  `json:"country"`
			Currency  string  `json:"currency"`
			Industry  string  `json:"finnhubIndustry"`
			Website   string  `json:"weburl"`
			Listed    string  `json:"ipo"`
			MarketCap float64 `json:"marketCapitalization"`
			Shares    float64 `json:"shareOutstanding"`
		}](ctx, c.finnhub.api, "/stock/profile2", url.Values{"symbol": {string(in.Symbol)}})
		if err == nil && p.Ticker == "" {
			err = c.finnhub.lacks("company", in.Symbol)
		}
		return &company{
			listing: listing{Symbol: p.Ticker, Name: p.Name, Exchange: p.Exchange}, Country: p.Country, Industry: p.Industry, Website: p.Website,
			Listed: p.Listed, Currency: p.Currency, MarketCap: rounded(p.MarketCap*million, 0), Shares: rounded(p.Shares*million, 0),
		}, err
	}
	return c.ask(ctx, question{args: in, source: in.Source}, step{&c.massive, massive}, step{&c.finnhub, finnhub})
}
