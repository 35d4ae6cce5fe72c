package harness

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Until waits for a condition. Unlike require.Eventually it asks on the test's goroutine, so the condition may fail the test.
func Until(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !condition(); time.Sleep(20 * time.Millisecond) {
		require.False(t, time.Now().After(deadline), "never came true: %s", what)
	}
}
