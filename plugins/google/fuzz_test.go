package google

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzRange(f *testing.F) {
	for _, seed := range []string{"b2", "'It''s!'!$A$1:C", "2:5", "A:A", "'!A1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name, from, to, err := parseRange(text)
		if err != nil || from == (corner{}) {
			return
		}
		first := area{tab: apiTab{Title: name}, from: from, to: to}
		var second area
		second.tab.Title, second.from, second.to, err = parseRange(first.String())
		require.NoError(t, err)
		assert.Equal(t, first, second)
	})
}
