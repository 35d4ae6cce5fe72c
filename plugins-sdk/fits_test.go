package sdk

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
)

type everyKind struct {
	Text   string            `json:"text" enum:"a,b" doc:"."`
	Count  int               `json:"count,omitzero" min:"1" max:"5" doc:"."`
	Small  *uint8            `json:"small,omitzero" doc:"."`
	Price  float64           `json:"price" default:"1" min:"0.5" doc:"."`
	Flag   bool              `json:"flag,omitzero" doc:"."`
	Tags   []string          `json:"tags,omitzero" enum:"a,b" min:"1" max:"2" doc:"."`
	Rows   [][]Scalar        `json:"rows,omitzero" doc:"."`
	Pair   [2]int            `json:"pair,omitzero" doc:"."`
	Data   []byte            `json:"data,omitzero" doc:"."`
	When   *time.Time        `json:"when,omitzero" doc:"."`
	Free   jsontext.Value    `json:"free,omitzero" doc:"."`
	ByName map[string]*int16 `json:"byName,omitzero" doc:"."`
	Lines  []struct {
		Text string `json:"text" doc:"."`
	} `json:"lines,omitzero" doc:"."`
}

func TestFitsAgreesWithTheValidator(t *testing.T) {
	in, random := newInput[everyKind](), rand.New(rand.NewPCG(1, 2))
	resolved, err := in.resolved()
	require.NoError(t, err)
	scalars := []any{nil, true, "a", "b", "c", -1.0, 0.0, 0.5, 1.0, 5.0, 5.5, 6.0, 256.0, 1e30}
	var anything func(depth int) any
	anything = func(depth int) any {
		switch kind := random.IntN(2 + depth); kind {
		case 2:
			return map[string]any{[]string{"text", "other"}[random.IntN(2)]: anything(depth - 1)}
		case 3, 4:
			list := make([]any, random.IntN(4))
			for i := range list {
				list[i] = anything(depth - 1)
			}
			return list
		}
		return scalars[random.IntN(len(scalars))]
	}
	for _, name := range append(in.schema.PropertyOrder, "unknown") {
		verdicts := map[bool]int{}
		for range 2000 {
			value := map[string]any{"text": "a"}
			value[name] = anything(3)
			dropNulls(in.schema, value)
			valid := resolved.Validate(value) == nil
			if verdicts[valid]++; valid != fits(in.schema, value) {
				shown, _ := json.Marshal(value)
				t.Fatalf("the validator says %t of %s", valid, shown)
			}
		}
		require.Equal(t, name != "unknown", verdicts[true] > 0, name)
		require.Equal(t, name != "free", verdicts[false] > 0, name)
	}
}
