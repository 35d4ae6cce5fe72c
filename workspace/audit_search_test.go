package workspace

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// The log is several times what a search reads first, and words die out along it.
func TestSearchPagesThroughAllThatMatches(t *testing.T) {
	f, random, at := newFixture(t, t.TempDir()), rand.New(rand.NewPCG(1, 2)), db.Now().Add(-24*time.Hour)
	words := []string{"common", "50%_off", "Éclair", `back\slash`}
	var all []AuditRecord
	var batch AuditBatch
	for i := range 4 * recentRows {
		word := func() string { return fmt.Sprint(words[random.IntN(len(words)-i/recentRows)], random.IntN(3)) }
		r := AuditRecord{At: at.Add(time.Duration(i) * time.Second), AuditSubject: AuditSubject{Org: Default, Name: word(), Server: word(), Workspace: "w", Outcome: Outcomes[i%2]}}
		r.ID = AuditJournalNamed("only").RecordAt(r.At)
		batch.Add(&r)
		all = append(all, r)
	}
	require.NoError(t, f.Audit.Add(t.Context(), "only", &batch))
	slices.Reverse(all)

	for _, search := range []string{"COMMON1", "%_", "éCLAIR", `k\s`, "50_", "nowhere"} {
		q, found := AuditQuery{Org: Default, Search: search, Outcome: Failed, Limit: 150}, []AuditRecord{}
		for {
			page, err := f.Audit.List(t.Context(), q)
			require.NoError(t, err)
			found = append(found, page...)
			if len(page) < q.Limit {
				break
			}
			q.Before = page[len(page)-1].At
		}
		assert.Equal(t, slices.DeleteFunc(slices.Clone(all), func(r AuditRecord) bool {
			return r.Outcome != Failed || !strings.Contains(strings.ToLower(r.Name+" "+r.Server), strings.ToLower(search))
		}), found, search)
	}
	elsewhere, err := f.Audit.List(t.Context(), AuditQuery{Org: "other", Search: "common", Limit: 1})
	require.NoError(t, err)
	assert.Empty(t, elsewhere)
}
