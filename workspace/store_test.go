package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/e2e/harness/postgres"
	"github.com/patchbay-mcp/patchbay/workspace/cluster"
	"github.com/patchbay-mcp/patchbay/workspace/db"
)

type fixture struct {
	*Store
	t   *testing.T
	org Organization
}

var databases sync.Map // folder → URL

// location is the database that goes with a folder.
func location(t *testing.T, dir string) string {
	if !postgres.Wanted() {
		return filepath.Join(dir, "test.db")
	}
	address, ok := databases.Load(dir)
	if !ok {
		address = postgres.Database(t)
		databases.Store(dir, address)
	}
	return address.(string)
}

func openIn(t *testing.T, dir string) (*Store, error) {
	s, err := Open(t.Context(), location(t, dir), crypto.MasterSource{File: filepath.Join(dir, "master.key")}, EverySettingIsSecret)
	if err == nil {
		t.Cleanup(func() { assert.NoError(t, s.Close()) })
	}
	return s, err
}

func newFixture(t *testing.T, dir string) fixture {
	s, err := openIn(t, dir)
	require.NoError(t, err)
	org, err := s.Orgs.Find(t.Context(), Default)
	require.NoError(t, err)
	return fixture{s, t, org}
}

func (f fixture) add(name string) Server {
	server := NewServer(f.org, name, Config{Command: &Command{Program: name}})
	require.NoError(f.t, f.Servers.Add(f.t.Context(), server, Findings{}, nil))
	return server
}

func (f fixture) tamper(query string, args ...any) {
	_, err := f.DB.Writer().Exec(query, args...)
	require.NoError(f.t, err)
}

func TestFolderNameIsNotReadAsAURL(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "50%25 #1")
	require.NoError(t, os.Mkdir(dir, 0o700))
	s, err := Open(t.Context(), filepath.Join(dir, "test.db"), crypto.MasterSource{File: filepath.Join(dir, "master.key")}, EverySettingIsSecret)
	require.NoError(t, err)
	require.NoError(t, s.Close())
	database, err := os.Stat(filepath.Join(dir, "test.db"))
	require.NoError(t, err)
	assert.Positive(t, database.Size())
}

func TestSettingsMovedToAnotherServerDoNotOpen(t *testing.T) {
	f := newFixture(t, t.TempDir())
	from, to := f.add("from"), f.add("to")
	f.tamper(`UPDATE server_values SET sealed = (SELECT sealed FROM server_values WHERE server_id = $1 AND name = 'config') WHERE server_id = $2`, from.ID, to.ID)
	_, err := f.Servers.ByID(t.Context(), to.ID)
	assert.ErrorIs(t, err, crypto.ErrUnreadable)

	_, err = f.Keyrings.RotateDataKeys(t.Context())
	require.ErrorIs(t, err, crypto.ErrUnreadable)
	_, err = f.Servers.ByID(t.Context(), from.ID)
	assert.NoError(t, err, "a rotation that fails changes nothing")
}

func TestRotationRetiresOldCiphertext(t *testing.T) {
	dir := t.TempDir()
	f := newFixture(t, dir)
	server := f.add("one")
	before, err := serverValues(f.Keys.db.read(t.Context()), `v.name = $1`, configValue)
	require.NoError(t, err)
	require.NoError(t, f.Keyrings.RotateMasterKey(t.Context(), nil))
	_, err = f.Keyrings.RotateDataKeys(t.Context())
	require.NoError(t, err)

	f = newFixture(t, dir)
	loaded, err := f.Servers.ByID(t.Context(), server.ID)
	require.NoError(t, err)
	assert.Equal(t, "one", loaded.Config.Command.Program)
	f.tamper(`UPDATE server_values SET sealed = $1 WHERE name = $2`, before[0].sealed, configValue)
	_, err = f.Servers.ByID(t.Context(), server.ID)
	assert.ErrorIs(t, err, crypto.ErrUnreadable)
}

func TestGrantAcrossOrganizationsSavesNothing(t *testing.T) {
	f := newFixture(t, t.TempDir())
	rival, err := f.Orgs.Create(t.Context(), "rival")
	require.NoError(t, err)
	theirs, err := f.Workspaces.Find(t.Context(), rival, Default)
	require.NoError(t, err)
	f.Cluster.Watch(func(cluster.Change) { t.Error("nothing changed") })
	server := NewServer(f.org, "ours", Config{})
	require.ErrorIs(t, f.Servers.Add(t.Context(), server, Findings{}, []Grant{{WorkspaceID: theirs.ID, ServerID: server.ID}}), ErrNotFound)
	assert.NoError(t, f.Servers.CheckName(t.Context(), f.org, "ours"))
}

func TestWritesFromAnOlderRevisionConflict(t *testing.T) {
	f := newFixture(t, t.TempDir())
	first := f.add("one")
	second := first
	second.Revision++
	require.NoError(t, f.Servers.Update(t.Context(), second, Findings{}))
	assert.ErrorIs(t, f.Servers.Update(t.Context(), second, Findings{}), ErrConflict)
	assert.ErrorIs(t, f.Findings.SaveListing(t.Context(), first, "", &Listing{}), ErrConflict)
}

func TestNewerDatabaseIsRefused(t *testing.T) {
	dir := t.TempDir()
	newFixture(t, dir).tamper(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
	_, err := openIn(t, dir)
	assert.ErrorContains(t, err, "upgrade Patchbay")
}

func TestGroupedAuditRecordsComeBackLikeAPlainList(t *testing.T) {
	f := newFixture(t, t.TempDir())
	rapid.Check(t, func(rt *rapid.T) {
		org, at := crypto.NewID("org"), time.UnixMicro(1e15).UTC()
		var all []AuditRecord
		for range rapid.IntRange(1, 3).Draw(rt, "batches") {
			var batch AuditBatch
			name := org + at.String()
			for _, n := range rapid.SliceOfN(rapid.IntRange(0, 1<<30), 1, 20).Draw(rt, "calls") {
				at = at.Add(time.Duration(1+n%300) * time.Microsecond)
				all = append(all, AuditRecord{ID: AuditJournalNamed(name).RecordAt(at), At: at, AuditSubject: AuditSubject{Org: org, Outcome: Outcomes[n%3]}, Micros: int64(n), BytesIn: n / 2, BytesOut: n / 3})
				batch.Add(&all[len(all)-1])
			}
			require.NoError(rt, f.Audit.Add(t.Context(), name, &batch))
		}
		pick := rapid.SampledFrom(append(slices.Clone(all), AuditRecord{}))
		q := AuditQuery{
			Org: org, Outcome: pick.Draw(rt, "outcome").Outcome, Limit: rapid.IntRange(1, 30).Draw(rt, "limit"),
			Since: pick.Draw(rt, "since").At, Before: pick.Draw(rt, "before").At,
		}
		want := slices.DeleteFunc(slices.Clone(all), func(r AuditRecord) bool {
			return r.At.Before(q.Since) || !q.Before.IsZero() && !r.At.Before(q.Before) || q.Outcome != "" && r.Outcome != q.Outcome
		})
		slices.Reverse(want)
		got, err := f.Audit.List(t.Context(), q)
		require.NoError(rt, err)
		assert.Equal(rt, want[:min(len(want), q.Limit)], got)
	})
}

func TestPruningKeepsWhatIsWithinRetention(t *testing.T) {
	f := newFixture(t, t.TempDir())
	var batch AuditBatch
	batch.Add(&AuditRecord{At: db.Now().Add(-2 * time.Hour), AuditSubject: AuditSubject{Name: "old"}})
	batch.Add(&AuditRecord{At: db.Now(), AuditSubject: AuditSubject{Name: "new"}})
	require.NoError(t, f.Audit.Add(t.Context(), "batch", &batch))
	require.NoError(t, f.Audit.Prune(t.Context(), db.Now().Add(-time.Hour)))
	kept, err := f.Audit.List(t.Context(), AuditQuery{Limit: 10})
	require.NoError(t, err)
	require.Len(t, kept, 1)
	assert.Equal(t, "new", kept[0].Name)
}
