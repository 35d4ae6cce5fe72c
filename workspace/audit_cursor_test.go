package workspace

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/workspace/db"
)

var wholeLog = AuditSource{All: true}

// record stores one journal, with a record a microsecond from a time on for each name, and returns their ids.
func (f fixture) record(org string, at time.Time, names ...string) (ids []AuditID) {
	journal := crypto.NewID("journal")
	var batch AuditBatch
	for i, name := range names {
		r := AuditRecord{At: at.Add(time.Duration(i) * time.Microsecond), AuditSubject: AuditSubject{Org: org, Name: name, Outcome: OK}, BytesIn: i}
		batch.Add(&r)
		ids = append(ids, AuditJournalNamed(journal).RecordAt(r.At))
	}
	assert.NoError(f.t, f.Audit.Add(f.t.Context(), journal, &batch))
	return ids
}

func (f fixture) after(source AuditSource, cursor string, limit int) AuditPage {
	page, err := f.Audit.After(f.t.Context(), AuditPlace{source, cursor}, limit)
	require.NoError(f.t, err)
	return page
}

func idsOf(records []AuditRecord) (ids []AuditID) {
	for _, r := range records {
		ids = append(ids, r.ID)
	}
	return ids
}

func daysAgo(days int) time.Time { return db.Now().AddDate(0, 0, -days) }

func TestCursorGivesEachRecordOnceInTheOrderOfStoring(t *testing.T) {
	t.Parallel()
	f := newFixture(t, t.TempDir())
	now := db.Now()
	first := f.record("a", now, "x", "y", "x", "z", "x")
	other := f.record("b", now, "x", "y")
	late := f.record("a", daysAgo(3), "x", "x")
	for source, want := range map[AuditSource][]AuditID{wholeLog: slices.Concat(first, other, late), {Org: "a"}: slices.Concat(first, late)} {
		for limit := 1; limit <= len(want)+1; limit++ {
			var got []AuditID
			for page := (AuditPage{More: true}); page.More; {
				page = f.after(source, page.Cursor, limit)
				require.LessOrEqual(t, len(page.Records), limit)
				require.False(t, page.Missed || page.Rewound)
				got = append(got, idsOf(page.Records)...)
			}
			require.Equal(t, want, got, "limit %d", limit)
		}
	}

	for _, id := range first {
		parsed, err := ParseAuditID(id.String())
		require.NoError(t, err)
		found, err := f.Audit.Find(t.Context(), "a", parsed)
		require.NoError(t, err)
		assert.Equal(t, id, found.ID)
		_, err = f.Audit.Find(t.Context(), "b", id)
		assert.ErrorIs(t, err, ErrNotFound)
	}
	_, err := f.Audit.After(t.Context(), AuditPlace{AuditSource{Org: "b"}, f.after(AuditSource{Org: "a"}, "", 1).Cursor}, 1)
	assert.ErrorIs(t, err, ErrInvalid)
}

// On Postgres the writers are replicas, whose transactions overlap.
func TestCursorKeepsUpWithWritersOfOneInstant(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	f := newFixture(t, dir)
	const writers, journals = 3, 25
	now := db.Now()
	var writing sync.WaitGroup
	defer writing.Wait()
	for range writers {
		replica := f
		if f.DB.Shared() {
			replica = newFixture(t, dir)
		}
		writing.Go(func() {
			for i := range journals {
				replica.record(fmt.Sprint("org", i%5), now, "x", "y")
			}
		})
	}
	seen := map[AuditID]bool{}
	var page AuditPage
	for deadline := time.Now().Add(time.Minute); len(seen) < writers*journals*2; {
		require.True(t, time.Now().Before(deadline), "records were skipped")
		page = f.after(wholeLog, page.Cursor, 7)
		for _, r := range page.Records {
			require.False(t, seen[r.ID], "%s came twice", r.ID)
			seen[r.ID] = true
		}
	}
}

func TestCursorTellsOfRetentionAndCanBeSparedIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, t.TempDir())
	a, b := AuditSource{Org: "a"}, AuditSource{Org: "b"}
	held := f.record("b", daysAgo(9), "1", "2")
	f.record("a", daysAgo(9), "1", "2")
	kept := f.record("a", db.Now(), "3")
	behind, level, halfway := f.after(a, "", 1), f.after(a, "", 2), f.after(b, "", 1)
	overall := f.after(wholeLog, "", 1)
	f.Audit.Spare(func(context.Context) ([]AuditPlace, error) { return []AuditPlace{{b, halfway.Cursor}}, nil })
	require.NoError(t, f.Audit.Prune(t.Context(), daysAgo(1)))

	page := f.after(a, behind.Cursor, 10)
	assert.True(t, page.Missed)
	assert.Equal(t, kept, idsOf(page.Records))
	assert.False(t, f.after(a, level.Cursor, 10).Missed)
	assert.Equal(t, held[1:], idsOf(f.after(b, halfway.Cursor, 10).Records))

	page = f.after(wholeLog, overall.Cursor, 1)
	assert.True(t, page.Missed)
	assert.False(t, f.after(wholeLog, page.Cursor, 1).Missed, "it is said once")
	assert.False(t, f.after(wholeLog, f.after(wholeLog, "", 1).Cursor, 1).Missed, "a reader that began afterwards has missed nothing")
}

func TestAJournalIsStoredOnceEvenAfterItsNameIsForgotten(t *testing.T) {
	t.Parallel()
	f := newFixture(t, t.TempDir())
	var batch AuditBatch
	batch.Add(&AuditRecord{At: daysAgo(1)})
	for range 2 {
		require.NoError(t, f.Audit.Add(t.Context(), "left", &batch))
		f.tamper(`DELETE FROM audit_batches`)
	}
	assert.Len(t, f.after(wholeLog, "", 10).Records, 1)
}

func FuzzParseAuditID(f *testing.F) {
	f.Add(AuditJournalNamed("a").RecordAt(time.UnixMicro(1e15)).String())
	f.Add("rec_")
	f.Fuzz(func(t *testing.T, text string) {
		id, err := ParseAuditID(text)
		if err == nil {
			assert.Equal(t, text, id.String())
		}
	})
}
