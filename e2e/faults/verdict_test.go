//go:build faults && linux

package faults

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/admin/system"
	"github.com/patchbay-mcp/patchbay/admin/workspaces"
	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/workspace"
)

type ending int

const (
	unanswered ending = iota
	failed
	served
)

// attempt is a call as its caller saw it. An actor makes one at a time.
type attempt struct {
	actor, tool string
	nonce       string // that a fake enters in the ledger
	size        int    // of the arguments
	want, reply string
	sent, ended time.Time
	end         ending
}

// history is what the load did. The changes in it were acknowledged.
type history struct {
	attempts      []attempt
	kept, revoked []workspaces.Key
	uploaded      []string
}

// wrongReplies compares what callers were told with what the servers ran.
func wrongReplies(attempts []attempt, ledger []string) (faults []string) {
	runs := map[string]int{}
	for _, nonce := range ledger {
		runs[nonce]++
		if runs[nonce] == 2 {
			faults = append(faults, "ran twice: "+nonce)
		}
	}
	for _, a := range attempts {
		switch {
		case a.end == served && !strings.Contains(a.reply, a.want):
			faults = append(faults, fmt.Sprintf("got another's reply: %+v", a))
		case a.end == served && a.nonce != "" && runs[a.nonce] == 0:
			faults = append(faults, fmt.Sprintf("was served and never ran: %+v", a))
		case a.end == failed && strings.Contains(a.reply, "was not run") && runs[a.nonce] > 0:
			faults = append(faults, fmt.Sprintf("ran, and was told that it did not: %+v", a))
		}
	}
	return faults
}

// unrecorded finds each answered call's own record: by its actor, tool and size, and from while it ran.
func unrecorded(attempts []attempt, records []workspace.AuditRecord) (faults []string) {
	type subject struct {
		actor, tool string
		size        int
	}
	alike := map[subject][]workspace.AuditRecord{}
	for _, r := range records {
		s := subject{r.Actor, r.Name, r.BytesIn}
		alike[s] = append(alike[s], r)
	}
	for _, a := range attempts {
		if a.end != unanswered && !slices.ContainsFunc(alike[subject{a.actor, a.tool, a.size}], func(r workspace.AuditRecord) bool {
			return r.At.After(a.sent) && r.At.Before(a.ended) && (a.end == failed || r.Outcome == workspace.OK)
		}) {
			faults = append(faults, fmt.Sprintf("has no record: %+v", a))
		}
	}
	return faults
}

func (l *load) ran() []string {
	ledger, err := os.ReadFile(l.ledger)
	require.NoError(l.t, err)
	return strings.Fields(string(ledger))
}

func (r *rig) audit(kind string) (records []workspace.AuditRecord) {
	in := system.AuditInput{InOrg: inOrg, AuditFilter: system.AuditFilter{Kind: kind, Limit: system.MaxAuditLimit}}
	for {
		page, err := system.ListAudit.Run(r.t.Context(), r.api(), in)
		require.NoError(r.t, err)
		records = append(records, page...)
		if len(page) < in.Limit {
			return records
		}
		in.Before = page[len(page)-1].At
	}
}

func none(t *testing.T, faults []string) {
	t.Helper()
	if len(faults) > 0 {
		t.Errorf("%d faults, such as:\n%s", len(faults), strings.Join(faults[:min(len(faults), 5)], "\n"))
	}
}

// verify stops the load, and checks all that it was told against the gateway that is serving now.
func (l *load) verify() {
	l.stop()
	none(l.t, wrongReplies(l.attempts, l.ran()))
	none(l.t, unrecorded(l.attempts, l.audit("calls")))
	none(l.t, l.lostChanges())
	l.verifyChain()
	var ends [3]int
	for _, a := range l.attempts {
		ends[a.end]++
	}
	l.t.Logf("calls: %d served, %d failed, %d unanswered; changes: %d", ends[served], ends[failed], ends[unanswered], len(l.kept)+2*len(l.revoked)+len(l.uploaded))
}

// verifyChain checks that no fault has broken the chain, and that the cursor gives each of its records once.
func (r *rig) verifyChain() {
	report, err := system.VerifyWholeAudit.Run(r.t.Context(), r.api(), system.VerifyInput{Body: &workspace.AuditProof{}})
	require.NoError(r.t, err)
	require.Empty(r.t, report.Problems)
	require.Positive(r.t, report.Records)

	seen := map[workspace.AuditID]bool{}
	in := system.InstallationFeedInput{All: true}
	in.Limit = system.MaxAuditLimit
	for more := true; more; {
		page, err := system.ReadInstallationAuditFeed.Run(r.t.Context(), r.api(), in)
		require.NoError(r.t, err)
		for _, record := range page.Records {
			if seen[record.ID] {
				r.t.Fatalf("the cursor gave %s twice", record.ID)
			}
			seen[record.ID] = true
		}
		in.Cursor, more = page.Cursor, page.More
	}
	require.GreaterOrEqual(r.t, int64(len(seen)), report.Records)
}

func (l *load) lostChanges() (faults []string) {
	for want, keys := range map[int][]workspaces.Key{http.StatusOK: l.kept, http.StatusUnauthorized: l.revoked} {
		for _, key := range keys {
			reply := l.connect(key, harness.Modern).Send(l.t.Context(), "server/discover", "{}")
			reply.Last()
			if reply.Status != want {
				faults = append(faults, fmt.Sprintf("key %s gets %d and not %d", key.ID, reply.Status, want))
			}
		}
	}
	for _, name := range l.uploaded {
		var content []byte
		file, err := workspaces.DownloadFile.Run(l.t.Context(), l.api(), workspaces.OfFile{InWorkspace: inWorkspace, Name: name})
		if err == nil {
			content, err = io.ReadAll(file)
			_ = file.Close()
		}
		if string(content) != contentOf(name) {
			faults = append(faults, fmt.Sprintf("file %s has %d bytes: %v", name, len(content), err))
		}
	}
	return faults
}

func TestTheChecksFindWhatTheyLookFor(t *testing.T) {
	now := time.Now()
	good := attempt{actor: "key", tool: "echo", nonce: "n", size: 5, want: "n", reply: "n", sent: now, ended: now.Add(2), end: served}
	crossed, denied := good, good
	crossed.reply = "m"
	denied.end, denied.reply = failed, "The call was not run."
	assert.Empty(t, wrongReplies([]attempt{good}, []string{"n"}))
	assert.Len(t, wrongReplies([]attempt{good}, []string{"n", "n"}), 1)
	assert.Len(t, wrongReplies([]attempt{good}, nil), 1)
	assert.Len(t, wrongReplies([]attempt{crossed, denied}, []string{"n"}), 2)

	own := workspace.AuditRecord{At: now.Add(1), BytesIn: 5, AuditSubject: workspace.AuditSubject{Actor: "key", Name: "echo", Outcome: workspace.OK}}
	others := slices.Repeat([]workspace.AuditRecord{own}, 5)
	others[0].At, others[1].At, others[2].BytesIn, others[3].Actor, others[4].Outcome = now.Add(-1), now.Add(3), 6, "other", workspace.Errored
	assert.Empty(t, unrecorded([]attempt{good}, append(others, own)))
	assert.Len(t, unrecorded([]attempt{good}, others), 1)
}
