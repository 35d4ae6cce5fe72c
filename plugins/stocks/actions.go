package stocks

import (
	"context"
	"net/url"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

// actionQuery asks for corporate actions: dividends or splits.
type actionQuery struct {
	stock
	days
	Limit int `json:"limit" default:"20" min:"1" max:"500" doc:"Page size."`
	choice
	paging
}

type (
	dividendsQuery actionQuery
	splitsQuery    actionQuery
)

// period is by default the 30 years that Finnhub covers, and the year to come.
func (in actionQuery) period() (span, error) { return in.resolve(30*365, 365) }

func (in actionQuery) massiveQuery(period span, date string) url.Values {
	return url.Values{
		"ticker": {string(in.Symbol)}, date + ".gte": {period.From}, date + ".lte": {period.To}, "sort": {date + ".desc"}, "limit": {digits(in.Limit)},
	}
}

// withinPlan is the origin of a page from Massive, whose list ends where the plan's history does.
func withinPlan(count int, next *position) origin {
	from := listed(count, next)
	if next == nil {
		from.Note = "Massive goes back only as far as the key's plan."
	}
	return from
}

// dividend has Massive's names.
type dividend struct {
	ExDate   string `json:"ex_dividend_date"`
	Amount   price  `json:"cash_amount,omitzero"`
	Adjusted price  `json:"split_adjusted_cash_amount,omitzero"`
	Currency string `json:"currency,omitzero"`
	Declared string `json:"declaration_date,omitzero"`
	Record   string `json:"record_date,omitzero"`
	Paid     string `json:"pay_date,omitzero"`
	Type     string `json:"distribution_type,omitzero"`
}

type finnhubDividend struct {
	ExDate   string `json:"date"`
	Amount   price  `json:"amount"`
	Adjusted price  `json:"adjustedAmount"`
	Currency string `json:"currency"`
	Declared string `json:"declarationDate"`
	Record   string `json:"recordDate"`
	Paid     string `json:"payDate"`
	Type     string `json:"-"`
}

type dividends struct {
	stock
	days
	Dividends []dividend `json:"dividends"`
	origin
}

func (c *connector) getDividends(ctx context.Context, in dividendsQuery) (sdk.Result, error) {
	period, err := actionQuery(in).period()
	if err != nil {
		return sdk.Result{}, err
	}
	massive := func(ctx context.Context, at position) (result, error) {
		found, next, err := fromMassive[[]dividend](ctx, c, "/stocks/v1/dividends", actionQuery(in).massiveQuery(period, "ex_dividend_date"), at)
		return &dividends{in.stock, period.days, found, withinPlan(len(found), next)}, err
	}
	finnhub := func(ctx context.Context, at position) (result, error) {
		found, from, err := newestFirst(ctx, c, "/stock/dividend", period.finnhubQuery(in.Symbol), at, in.Limit,
			func(d finnhubDividend) string { return d.ExDate })
		return &dividends{in.stock, period.days, kit.Each(found, func(d finnhubDividend) dividend { return dividend(d) }), from}, err
	}
	return c.ask(ctx, question{args: in, source: in.Source, cursor: in.Cursor}, step{&c.massive, massive}, step{&c.finnhub, finnhub})
}

// split has Massive's names: split_from shares became split_to.
type split struct {
	Date   string  `json:"execution_date"`
	Before float64 `json:"split_from,omitzero"`
	After  float64 `json:"split_to,omitzero"`
}

type finnhubSplit struct {
	Date   string  `json:"date"`
	Before float64 `json:"fromFactor"`
	After  float64 `json:"toFactor"`
}

type splits struct {
	stock
	days
	Splits []split `json:"splits"`
	origin
}

func (c *connector) getSplits(ctx context.Context, in splitsQuery) (sdk.Result, error) {
	period, err := actionQuery(in).period()
	if err != nil {
		return sdk.Result{}, err
	}
	massive := func(ctx context.Context, at position) (result, error) {
		found, next, err := fromMassive[[]split](ctx, c, "/stocks/v1/splits", actionQuery(in).massiveQuery(period, "execution_date"), at)
		return &splits{in.stock, period.days, found, withinPlan(len(found), next)}, err
	}
	finnhub := func(ctx context.Context, at position) (result, error) {
		found, from, err := newestFirst(ctx, c, "/stock/split", period.finnhubQuery(in.Symbol), at, in.Limit,
			func(s finnhubSplit) string { return s.Date })
		return &splits{in.stock, period.days, kit.Each(found, func(s finnhubSplit) split { return split(s) }), from}, err
	}
	return c.ask(ctx, question{args: in, source: in.Source, cursor: in.Cursor}, step{&c.massive, massive}, step{&c.finnhub, finnhub})
}
