package workspace

import "github.com/patchbay-mcp/patchbay/workspace/option"

// The least budget leaves room for some of a result beside the notice that it was cut.
const (
	MinResultBudget = 500
	maxResultBudget = 10_000_000
)

// BudgetOptions say how much of a result a model is given at once.
type BudgetOptions struct {
	// MaxResult is in characters. While it is 0, clients get whole results.
	MaxResult int
}

func (o *BudgetOptions) list() option.List {
	return option.List{{
		Name:    "max_result",
		Field:   option.Number(&o.MaxResult, "CHARACTERS", MinResultBudget, maxResultBudget),
		Label:   "Longest result, in characters",
		Help:    "The most characters of a tool's result that a model gets at once",
		Details: "A longer result is kept for an hour, and the model reads on with read_result. By default clients get whole results, and agents 100,000 characters.",
		Example: "20000",
	}}
}
