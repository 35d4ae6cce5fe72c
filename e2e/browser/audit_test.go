//go:build browser

package browser

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // The test edits the gateway's database.
)

func TestVerifyingLeadsToTheRecordThatWasChanged(t *testing.T) {
	p, b := setUp(t)
	p.Run("workspace", "create", "team")
	b.open("/orgs/default/activity")
	b.look("activity-with-verify")
	b.press("Verify the log")
	b.fill("checkpoint", p.Run("--org", "default", "audit", "checkpoint"))
	b.press("Verify")
	assert.Contains(t, b.text("#result"), "The log continues from the checkpoint")

	database, err := sql.Open("sqlite", "file:"+filepath.Join(p.Data, "patchbay.db")+"?_pragma=busy_timeout(10000)")
	require.NoError(t, err)
	defer database.Close()
	_, err = database.Exec(`UPDATE audit SET actor = $1 WHERE org = 'default'`, hostile)
	require.NoError(t, err)
	b.press("Verify")
	assert.Contains(t, b.text("#result"), "is not intact")
	b.look("audit-verified")
	b.press(eval[string](b, `document.querySelector("#result a").textContent`))
	assert.Contains(t, b.text(".facts"), hostile)
	b.look("audit-record")
}
