package capture

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/gateway/mask"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

var onlySecrets = Masks{ByForm: (*mask.Masker)(nil).WithSecrets()}

type rig struct {
	t     *testing.T
	dir   string
	store *workspace.Store
	w     workspace.Workspace
}

func start(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir()}
	var err error
	r.store, err = workspace.Open(t.Context(), filepath.Join(r.dir, "db"), crypto.MasterSource{File: filepath.Join(r.dir, "key")}, workspace.EverySettingIsSecret)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.store.Close()) })
	org, err := r.store.Orgs.Find(t.Context(), workspace.Default)
	require.NoError(t, err)
	r.w, err = r.store.Workspaces.Find(t.Context(), org, workspace.Default)
	require.NoError(t, err)
	return r
}

func (r *rig) open() *Keeper {
	k, err := Open(r.t.Context(), r.store, r.dir, time.Hour)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { assert.NoError(r.t, k.Close()) })
	return k
}

func (r *rig) call(number int) *workspace.CapturedCall {
	record := workspace.AuditJournal(number).RecordAt(time.Now())
	arguments := onlySecrets.Data(fmt.Appendf(nil, `{"n":%d}`, number), MaxValue)
	return &workspace.CapturedCall{Record: record, OrgID: r.w.Org.ID, WorkspaceID: r.w.ID, Capture: workspace.Capture{Arguments: arguments}}
}

func (r *rig) stored(call *workspace.CapturedCall) *workspace.Capture {
	found, err := r.store.Captures.Find(r.t.Context(), r.w, call.Record)
	require.NoError(r.t, err)
	return found
}

func TestAJournalThatWasLeftOpensAfterARotationDespiteDamage(t *testing.T) {
	r := start(t)
	calls := []*workspace.CapturedCall{r.call(1), r.call(2), r.call(3), r.call(4)}
	var lines []string
	for _, call := range calls {
		encoded, err := call.Encode()
		require.NoError(t, err)
		lines = append(lines, sealLine(r.store.Keyrings.Tokens(), encoded))
	}
	left := newJournal(filepath.Join(r.dir, "captures"))
	require.True(t, left.write(lines[0]+"x"+lines[1]+lines[2]+lines[3][:50]))
	require.NoError(t, left.file.Close())
	_, err := r.store.Keyrings.RotateDataKeys(t.Context())
	require.NoError(t, err)

	require.NoError(t, r.open().Flush(t.Context()))
	for i, want := range []*workspace.Capture{&calls[0].Capture, nil, &calls[2].Capture, nil} {
		assert.Equal(t, want, r.stored(calls[i]))
	}
	assert.NoFileExists(t, left.path)
}

func TestACaptureThatTheJournalRefusesWaitsForTheStore(t *testing.T) {
	r := start(t)
	k := r.open()
	require.NoError(t, os.WriteFile(k.folder(), nil, 0o600))
	call := r.call(1)
	require.NoError(t, k.Keep(t.Context(), call))
	assert.Equal(t, &call.Capture, r.stored(call))
}

func TestASecretIsMaskedWhereverTheCutFalls(t *testing.T) {
	secret := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	for before := 700; before < 800; before++ {
		kept := onlySecrets.Data(wire.Quote(strings.Repeat(".", before)+" "+secret+" "+strings.Repeat(".", 1000)), 1024)
		require.True(t, kept.Cut)
		require.NotContains(t, string(kept.Value), "ghp_")
	}
}

func TestLongTextsHideNoLaterArgument(t *testing.T) {
	long := string(wire.Quote(strings.Repeat("x", 5000)))
	kept := onlySecrets.Data([]byte(`{"a":[`+strings.Repeat(long+",", 7)+`1],"to":"eve"}`), 1024)
	assert.True(t, strings.HasSuffix(string(kept.Value), cutMark+`",1],"to":"eve"}`), string(kept.Value))
}

// Whatever arguments the gateway takes, their capture can be stored, and is within its limit.
func FuzzEveryCallCanBeCaptured(f *testing.F) {
	for _, seed := range []string{
		"{\"a\":1,\n\"a\":\"\\ud800\"}", "{\"a\":\"\xff\"}", `{"a":[` + strings.Repeat(`"\"",`, 300) + `1]}`,
		`{"` + strings.Repeat("é", 600) + `":1}`, `{"a":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + `}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, arguments []byte) {
		if _, err := wire.ParseObject(arguments); err != nil {
			return
		}
		const limit = 512
		call := workspace.CapturedCall{Record: workspace.AuditJournal(1).RecordAt(time.Now())}
		call.Arguments = onlySecrets.Data(wire.Trim(arguments), limit)
		require.LessOrEqual(t, len(call.Arguments.Value), limit)
		encoded, err := call.Encode()
		require.NoError(t, err)
		require.NotContains(t, string(encoded), "\n")
		_, err = workspace.DecodeCapturedCall(encoded)
		require.NoError(t, err)
	})
}
