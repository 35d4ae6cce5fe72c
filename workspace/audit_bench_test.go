package workspace

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// journalRecords is about what a busy gateway stores at once.
const journalRecords = 10_000

func benchStore(b *testing.B) *Store {
	dir := b.TempDir()
	s, err := Open(b.Context(), filepath.Join(dir, "test.db"), crypto.MasterSource{File: filepath.Join(dir, "master.key")}, EverySettingIsSecret)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, s.Close()) })
	return s
}

func benchBatch(at time.Time, orgs, subjects int) *AuditBatch {
	var batch AuditBatch
	for i := range journalRecords {
		subject := AuditSubject{
			Org: fmt.Sprint("org", i%orgs), Workspace: "support", Actor: "key_0123456789abcdef", Person: "ada@example.com",
			Via: "mcp", Method: "tools/call", Server: "crm", Name: fmt.Sprint("crm__find_", i%subjects), Outcome: OK,
		}
		batch.Add(&AuditRecord{At: at.Add(time.Duration(i) * 40 * time.Microsecond), AuditSubject: subject, Micros: 900, BytesIn: 80, BytesOut: 300})
	}
	return &batch
}

// BenchmarkChain times what the chain adds to storing a record, without the commit that it shares.
func BenchmarkChain(b *testing.B) {
	for _, size := range [][2]int{{1, 3}, {1, 1000}, {1, journalRecords}, {100, 1000}, {1000, 1000}} {
		b.Run(fmt.Sprintf("orgs=%d/subjects=%d", size[0], size[1]), func(b *testing.B) {
			s := benchStore(b)
			batch := benchBatch(db.Now().Truncate(time.Minute), size[0], size[1])
			require.NoError(b, s.Audit.Add(b.Context(), "first", batch))
			require.NoError(b, s.DB.Transact(b.Context(), db.Unlocked, func(t db.Tx) error {
				for b.Loop() {
					require.NoError(b, s.Audit.addLinks(t, batch.links(1)))
				}
				return nil
			}))
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*journalRecords), "ns/record")
		})
	}
}

// BenchmarkVerify has a row for each record, which is the most that a log can have.
func BenchmarkVerify(b *testing.B) {
	for _, journals := range []int{2, 20} {
		b.Run(fmt.Sprint("records=", journals*journalRecords), func(b *testing.B) {
			s := benchStore(b)
			for i := range journals {
				require.NoError(b, s.Audit.Add(b.Context(), fmt.Sprint(i), benchBatch(db.Now().Add(time.Duration(i)*time.Second), 1, journalRecords)))
			}
			for b.Loop() {
				report, err := s.Audit.Verify(b.Context(), wholeLog, AuditProof{})
				require.NoError(b, err)
				require.EqualValues(b, journals*journalRecords, report.Records)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*journals*journalRecords), "ns/record")
		})
	}
}
