package format_test

import (
	"context"
	"runtime/metrics"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

func garbagePercent() uint64 {
	setting := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(setting)
	return setting[0].Value.Uint64()
}

func TestGarbageIsKeptSmallUntilTheLastLargeReadingEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		usual := garbagePercent()
		hold := func(size int) (end func()) {
			ctx, cancel := context.WithCancel(t.Context())
			require.NoError(t, format.NewBudget(ctx, 0).Hold(size))
			return func() {
				cancel()
				synctest.Wait()
			}
		}
		defer hold(1 << 20)()
		assert.Equal(t, usual, garbagePercent())
		endFirst := hold(64 << 20)
		endSecond := hold(64 << 20)
		endFirst()
		assert.Less(t, garbagePercent(), usual)
		endSecond()
		assert.Equal(t, usual, garbagePercent())
	})
}
