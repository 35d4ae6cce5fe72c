package wire

import (
	"context"
	"io"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func limitMemory(t *testing.T, limit int) {
	SetMemory(limit)
	t.Cleanup(func() { SetMemory(DefaultMemory) })
}

func used(b *Budget) int {
	memory.mu.Lock()
	defer memory.mu.Unlock()
	return b.used
}

func TestManyMessagesTakeTurnsInLittleMemory(t *testing.T) {
	const limit, size = 8 << 20, 3 << 20
	limitMemory(t, limit)
	budget := NewBudget()
	var readers sync.WaitGroup
	for i := range 40 {
		readers.Go(func() {
			data, err := ReadAll(t.Context(), budget, io.LimitReader(endless{}, size), []int64{size, -1}[i%2])
			assert.NoError(t, err)
			assert.Len(t, data, size)
			assert.LessOrEqual(t, used(budget), limit/2+2*(4<<20))
		})
	}
	readers.Wait()
}

func TestASenderThatHoldsItsShareIsRefusedAlone(t *testing.T) {
	limitMemory(t, 8<<20)
	full := NewBudget()
	held, err := full.Grow(t.Context(), nil, 5<<20)
	require.NoError(t, err)

	brief, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err = full.Grow(brief, nil, 1<<20)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	memory.mu.Lock()
	full.movedAt = time.Now().Add(-stuck)
	memory.mu.Unlock()
	_, err = full.Grow(t.Context(), nil, 1<<20)
	require.ErrorContains(t, err, "limit of 8 MiB")
	_, err = full.Grow(t.Context(), nil, unmetered)
	require.NoError(t, err, "a small message")
	_, err = NewBudget().Grow(t.Context(), nil, 1<<20)
	require.NoError(t, err, "another sender's")

	runtime.KeepAlive(held)
	_, err = full.Grow(t.Context(), nil, 1<<20)
	require.NoError(t, err, "once the first is out of use")
}

func TestGarbageThatIsSlowToBeCollectedRefusesNobody(t *testing.T) {
	l := ledger{limit: 8 << 20, account: account{used: 9 << 20, movedAt: time.Now().Add(-time.Hour)}}
	c := &claim{size: 1 << 20, outcome: make(chan error, 1)}
	for range 3 {
		require.False(t, l.answer(c))
	}
	l.giveBack(claim{size: 9 << 20})
	require.True(t, l.answer(c))
	assert.NoError(t, <-c.outcome)
}

func TestAFewSendersCannotTakeItAll(t *testing.T) {
	limitMemory(t, 64<<20)
	var held [][]byte
	for _, greedy := range []*Budget{NewBudget(), NewBudget(), NewBudget()} {
		for err := error(nil); err == nil; {
			brief, cancel := context.WithTimeout(t.Context(), 5*collectEvery)
			var buf []byte
			buf, err = greedy.Grow(brief, nil, 1<<20)
			held = append(held, buf)
			cancel()
		}
	}
	_, err := NewBudget().Grow(t.Context(), nil, 4<<20)
	require.NoError(t, err)
	runtime.KeepAlive(held)
}
