package workspace

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

func (f fixture) keep(reader ResultReader, id, text string) {
	require.NoError(f.t, f.Results.Keep(f.t.Context(), reader, id, KeptResult{Text: text}))
}

func (f fixture) keptIDs() []string {
	ids, err := db.All(f.DB.Read(f.t.Context()), db.Single[string], `SELECT id FROM kept_results ORDER BY id`)
	require.NoError(f.t, err)
	return ids
}

func TestAKeptResultIsReadAcrossItsParts(t *testing.T) {
	f := newFixture(t, t.TempDir())
	ctx := t.Context()
	reader := ResultReader{Workspace: f.defaultWorkspace(), Caller: "ada"}
	characters := []rune(strings.Repeat("aé世😀\x00", partCharacters/2))
	require.NoError(t, f.Results.Keep(ctx, reader, "r", KeptResult{Text: string(characters), Data: `{"a":1}`}))

	for _, offset := range []int{0, partCharacters - 3, partCharacters, 2*partCharacters + 1, len(characters) - 2, len(characters)} {
		text, total, err := f.Results.Text(ctx, reader, "r", offset, 7)
		require.NoError(t, err)
		assert.Equal(t, string(characters[offset:min(offset+7, len(characters))]), text, offset)
		assert.Equal(t, len(characters), total)
	}
	data, err := f.Results.Data(ctx, reader, "r")
	require.NoError(t, err)
	assert.Equal(t, `{"a":1}`, data)

	other, err := f.Workspaces.Create(ctx, reader.Workspace.Org, "other")
	require.NoError(t, err)
	for _, stranger := range []ResultReader{{reader.Workspace, "bob", false}, {reader.Workspace, "ada", true}, {other, "ada", false}} {
		_, _, err := f.Results.Text(ctx, stranger, "r", 0, 7)
		assert.ErrorIs(t, err, ErrNotFound)
		_, err = f.Results.Data(ctx, stranger, "r")
		assert.ErrorIs(t, err, ErrNotFound)
	}

	require.NoError(t, f.Workspaces.Remove(ctx, reader.Workspace))
	assert.Zero(t, f.rows(resultPartRows))
}

func TestKeptResultsExpire(t *testing.T) {
	f := newFixture(t, t.TempDir())
	ctx := t.Context()
	client := ResultReader{Workspace: f.defaultWorkspace(), Caller: "ada"}
	agent := ResultReader{Workspace: client.Workspace, Caller: "ada", IsAgent: true}
	f.keep(client, "client", "x")
	f.keep(agent, "answered", "x")
	f.keep(agent, "waiting", "x")
	require.NoError(t, f.Results.Release(ctx, []string{"answered"}))

	require.NoError(t, f.Results.Expire(ctx, time.Now().Add(ResultLife-time.Minute)))
	assert.Len(t, f.keptIDs(), 3)
	require.NoError(t, f.Results.Expire(ctx, time.Now().Add(ResultLife+time.Minute)))
	assert.Equal(t, []string{"waiting"}, f.keptIDs())
	assert.Equal(t, 1, f.rows(resultPartRows))

	f.tamper(`UPDATE kept_results SET expires_at = 1`)
	_, _, err := f.Results.Text(ctx, agent, "waiting", 0, 1)
	assert.ErrorIs(t, err, ErrNotFound, "it is not read while it waits to be deleted")
}

func TestWhoeverKeepsTheMostMakesWay(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.Results.perCaller = resultUse{results: 3, bytes: 100}
	f.Results.perWorkspace = resultUse{results: 5, bytes: 150}
	as := func(caller string) ResultReader { return ResultReader{Workspace: f.defaultWorkspace(), Caller: caller} }

	f.keep(as("ada"), "a1", "x")
	for i := 1; i <= 5; i++ {
		f.keep(as("bob"), fmt.Sprint("b", i), "x")
	}
	assert.Equal(t, []string{"a1", "b3", "b4", "b5"}, f.keptIDs())

	f.keep(as("cy"), "c1", strings.Repeat("x", 60))
	f.keep(as("cy"), "c2", strings.Repeat("x", 90))
	assert.Equal(t, []string{"a1", "b3", "b4", "b5", "c2"}, f.keptIDs())

	f.keep(as("dee"), "d1", strings.Repeat("x", 50))
	assert.Equal(t, []string{"a1", "b4", "b5", "c2", "d1"}, f.keptIDs())
	f.keep(as("dee"), "d2", strings.Repeat("x", 30))
	assert.Equal(t, []string{"a1", "b4", "b5", "d1", "d2"}, f.keptIDs())
}
