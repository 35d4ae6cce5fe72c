package sqlite_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
	"github.com/patchbay-mcp/patchbay/plugins/sql/sqlite"
)

// As in the connector's own process, nothing here uses SQLite before New.
func TestAStatementCannotTakeAllMemory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "empty.db")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	database, err := sqlite.New(path)
	require.NoError(t, err)
	query := func(text string) error {
		session, err := database.Open(t.Context(), engine.ReadOnly)
		require.NoError(t, err)
		defer session.Close()
		return session.Query(engine.Statement{SQL: text}, new(engine.Table))
	}

	columns := []string{"SELECT 1"}
	for i := range 40 {
		columns = append(columns, fmt.Sprintf("zeroblob(15e6) || %d", i))
	}
	assert.ErrorContains(t, query(strings.Join(columns, ", ")), "256 MiB of memory")
	assert.NoError(t, query("SELECT zeroblob(15e6) || 1"), "the memory is free again")
}
