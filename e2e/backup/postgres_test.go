//go:build services

package backup

import (
	"database/sql"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness/postgres"
	"github.com/patchbay-mcp/patchbay/workspace/db"
)

func onPostgres(t *testing.T) (s site, db *sql.DB, variable string) {
	t.Parallel()
	address := postgres.Database(t)
	db, err := sql.Open("pgx", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	variable = "PATCHBAY_DATABASE_URL=" + address
	return install(t, variable), db, variable
}

func number(t *testing.T, db *sql.DB, query string) (n int) {
	require.NoError(t, db.QueryRow(query).Scan(&n))
	return n
}

// commonRows leaves out what each copy writes for itself: where its files are, and the
// installation's key, which is sealed anew with a random nonce when the audit chain begins.
func commonRows(table string) []string {
	return slices.DeleteFunc(slices.Collect(strings.Lines(table)), func(row string) bool {
		return strings.HasPrefix(row, `["files-home"`) || strings.HasPrefix(row, `["installation",1,`)
	})
}

func TestPostgresTakesABackupAndGivesItBack(t *testing.T) {
	const oldest fixture = "testdata/format-1"
	s, _, variable := onPostgres(t)
	s.Run(oldest.restore()...)
	// Both copies pass the same migrations.
	onSQLite := install(t)
	onSQLite.Run(oldest.restore()...)
	before, after := unzip(t, onSQLite.backup()), unzip(t, s.backup())
	for name, content := range before {
		if name != manifest && !strings.HasPrefix(name, "tables/audit") { // which may have a record of this backup
			assert.ElementsMatch(t, commonRows(content), commonRows(after[name]), name)
		}
	}
	other := install(t, variable)
	assert.Contains(t, other.Fail(oldest.restore()...), "there is an installation in the database")
	assert.Empty(t, contents(t, other.Data))

	s.checkFurnished(oldest.key(t))
	back := install(t)
	back.Run("restore", s.backup(), "--key-file", oldest.keyFile())
	back.checkFurnished(oldest.key(t))
}

func TestPostgresFilesFindTheirNewHome(t *testing.T) {
	old, _, variable := onPostgres(t)
	old.Run("file", "upload", old.write("a", "first"))
	elsewhere := install(t, variable, "PATCHBAY_MASTER_KEY="+strings.TrimSpace(read(t, old.in("master.key"))))
	assert.Contains(t, elsewhere.Fail("backup", "b.zip"), "another replica's folder")

	variable = db.URLVariable + "=" + postgres.Database(t)
	moved := install(t, variable)
	moved.Run("restore", old.backup(), "--key-file", old.in("master.key"))
	empty := install(t, variable, "PATCHBAY_MASTER_KEY="+strings.TrimSpace(read(t, old.in("master.key"))))
	assert.Contains(t, empty.Fail("file", "upload", empty.write("b", "second")), "another replica's folder")
	assert.Equal(t, "first", moved.Run("file", "download", "a", "-"))
}

func TestPostgresBackupIsOneMoment(t *testing.T) {
	s, _, _ := onPostgres(t)
	checkConsistency(t, s)
}

func TestPostgresRunsWhatWasQueued(t *testing.T) {
	s, _, _ := onPostgres(t)
	checkWorkSurvives(t, s)
}

func TestPostgresGoesOnWithAWaitingRun(t *testing.T) {
	s, _, _ := onPostgres(t)
	checkWaitingRunSurvives(t, s)
}

func TestPostgresIsLeftEmptyByAFailedRestore(t *testing.T) {
	s, db, _ := onPostgres(t)
	checkFailureLeavesNothing(s, func() {
		assert.Zero(t, number(t, db, `SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()`))
	})

	_, err := db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
	require.NoError(t, err)
	assert.Contains(t, s.Fail("serve"), "a newer Patchbay wrote this database")
	assert.Zero(t, number(t, db, `SELECT count(*) FROM replicas`))
}
