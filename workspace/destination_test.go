package workspace

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/crypto"
)

var aWebhook = Collector{Type: ToWebhook, URL: "https://collector.example.com/in"}

func (f fixture) backlog(org Organization) Backlog {
	d, err := f.Destinations.Find(f.t.Context(), org, "siem")
	require.NoError(f.t, err)
	backlogs, err := f.Destinations.Backlogs(f.t.Context(), d)
	require.NoError(f.t, err)
	return backlogs[0]
}

// onlyMark returns the mark of an installation's one destination.
func (f fixture) onlyMark() DestinationMark {
	marks, err := f.Destinations.Marks(f.t.Context())
	require.NoError(f.t, err)
	require.Len(f.t, marks, 1)
	return marks[0]
}

func TestRetentionSparesADestinationsRecordsUpToABound(t *testing.T) {
	t.Parallel()
	f := newFixture(t, t.TempDir())
	ctx := t.Context()
	require.NoError(t, f.Destinations.Save(ctx, Destination{Name: "siem", Collector: aWebhook}))
	f.record("a", daysAgo(25), "too", "old")
	spared := append(f.record("b", daysAgo(15), "1", "2", "3"), f.record("a", daysAgo(1), "4")...)
	assert.EqualValues(t, 6, f.backlog(Organization{}).Pending)

	f.Destinations.SpareUndelivered(10 * 24 * time.Hour)
	require.NoError(t, f.Audit.Prune(ctx, daysAgo(10)))
	assert.Equal(t, spared, idsOf(f.after(wholeLog, "", 10).Records))
	backlog := f.backlog(Organization{})
	assert.EqualValues(t, 2, backlog.Missed)
	assert.InDelta(t, 15*24, backlog.Lag.Hours(), 1)

	turn, err := f.Destinations.TakeTurn(ctx, f.onlyMark())
	require.NoError(t, err)
	for i, id := range spared {
		assert.EqualValues(t, len(spared)-i, f.backlog(Organization{}).Pending)
		assert.True(t, f.onlyMark().Due)
		batch, err := turn.Next(ctx, 1)
		require.NoError(t, err)
		assert.Equal(t, []AuditID{id}, idsOf(batch.Records))
		require.NoError(t, turn.Delivered(ctx, batch))
	}
	require.NoError(t, f.Audit.Prune(ctx, daysAgo(10)))
	assert.Equal(t, spared[3:], idsOf(f.after(wholeLog, "", 10).Records))
}

func TestADestinationGetsCheckpointsOfTheChainsThatGrewAtIntervals(t *testing.T) {
	t.Parallel()
	f := newFixture(t, t.TempDir())
	ctx := t.Context()
	require.NoError(t, f.Destinations.Save(ctx, Destination{Name: "siem", Collector: aWebhook}))
	// deliver takes a turn, and returns the organizations that it got checkpoints of.
	deliver := func() (orgs []string) {
		require.True(t, f.onlyMark().Due)
		turn, err := f.Destinations.TakeTurn(ctx, f.onlyMark())
		require.NoError(t, err)
		batch, err := turn.Next(ctx, 10)
		require.NoError(t, err)
		require.NoError(t, turn.Delivered(ctx, batch))
		require.NoError(t, turn.DeliverCheckpoints(ctx, func(checkpoints []OrgCheckpoint) error {
			for _, c := range checkpoints {
				orgs = append(orgs, c.Org)
			}
			return nil
		}))
		require.False(t, f.onlyMark().Due)
		return orgs
	}
	f.record("a", daysAgo(0), "x")
	f.record("b", daysAgo(0), "x")
	assert.Equal(t, []string{"a", "b"}, deliver())
	f.record("b", daysAgo(0), "y")
	assert.Empty(t, deliver())
	f.tamper(`UPDATE audit_destinations SET checkpoint_at = 1`)
	assert.Equal(t, []string{"b"}, deliver())
	f.tamper(`UPDATE audit_destinations SET checkpoint_at = 1`)
	assert.False(t, f.onlyMark().Due, "a log that has not grown needs none")
}

func TestATurnEndsWithAChangeAndKeepsOtherReplicasOut(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	f := newFixture(t, dir)
	ctx := t.Context()
	f.record("a", daysAgo(1), "earlier")
	require.NoError(t, f.Destinations.Save(ctx, Destination{Name: "siem", Collector: aWebhook}))
	f.record("a", daysAgo(0), "later")
	mark := f.onlyMark()
	turn, err := f.Destinations.TakeTurn(ctx, mark)
	require.NoError(t, err)
	if f.DB.Shared() {
		other := newFixture(t, dir)
		assert.False(t, other.onlyMark().Due)
		_, err := other.Destinations.TakeTurn(ctx, mark)
		require.ErrorIs(t, err, ErrTurnOver)
		f.tamper(`UPDATE audit_destinations SET holder = 'a replica that was lost'`)
		assert.True(t, other.onlyMark().Due)
	}
	batch, err := turn.Next(ctx, 10)
	require.NoError(t, err)
	require.NoError(t, turn.Failed(ctx, "down", time.Hour))
	assert.False(t, f.onlyMark().Due)

	changed := turn.Destination
	changed.Backfill = true
	require.NoError(t, f.Destinations.Save(ctx, changed))
	require.ErrorIs(t, f.Destinations.Save(ctx, changed), ErrConflict)
	require.ErrorIs(t, turn.Delivered(ctx, batch), ErrTurnOver)
	assert.True(t, f.onlyMark().Due)
	assert.EqualValues(t, 2, f.backlog(Organization{}).Pending)
}

func TestDestinationsAreLimitedAndGoWithTheirOrganization(t *testing.T) {
	t.Parallel()
	f := newFixture(t, t.TempDir())
	ctx := t.Context()
	org, err := f.Orgs.Create(ctx, "passing")
	require.NoError(t, err)
	for i := range maxDestinations {
		require.NoError(t, f.Destinations.Save(ctx, Destination{Org: org, Name: fmt.Sprint("d", i), Collector: aWebhook}))
	}
	require.ErrorContains(t, f.Destinations.Save(ctx, Destination{Org: org, Name: "more", Collector: aWebhook}), "at most 10")
	require.NoError(t, f.Destinations.Save(ctx, Destination{Name: "d0", Collector: aWebhook}))
	require.NoError(t, f.Orgs.Remove(ctx, org))
	f.onlyMark()
}

func TestACollectorIsCheckedAndShownWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	const key = "key-4711-0815-4711"
	for want, c := range map[string]Collector{
		"https://c.example.com:4318/v1/logs": {Type: ToOTLP, URL: "https://me:" + key + "@c.example.com:4318/?key=" + key},
		"https://c.example.com/in/…":         {Type: ToWebhook, URL: "https://c.example.com/in/" + key, Secret: key},
		"tls://[::1]:6514":                   {Type: ToSyslog, URL: "tls://[::1]"},
	} {
		require.NoError(t, c.Check())
		assert.Equal(t, want, c.Shown())
	}
	for want, c := range map[string]Collector{
		"type is otlp":        {URL: aWebhook.URL},
		"UDP loses":           {Type: ToSyslog, URL: "udp://c.example.com"},
		"must look like tls":  {Type: ToSyslog, URL: "tcp://c.example.com:99999"},
		"must look like http": {Type: ToOTLP, URL: key},
		"has no headers":      {Type: ToSyslog, URL: "tcp://c.example.com", Headers: map[string]crypto.Secret{"Key": key}},
		"HTTP does not allow": {Type: ToOTLP, URL: aWebhook.URL, Headers: map[string]crypto.Secret{"Bearer " + key: "x"}},
		"line break":          {Type: ToOTLP, URL: aWebhook.URL, Headers: map[string]crypto.Secret{"Key": key + "\r\nHost: x"}},
		"sets header Host":    {Type: ToOTLP, URL: aWebhook.URL, Headers: map[string]crypto.Secret{"Host": key}},
		"only a webhook":      {Type: ToOTLP, URL: aWebhook.URL, Secret: key},
		"at least 16":         {Type: ToWebhook, URL: aWebhook.URL, Secret: "short"},
	} {
		err := c.Check()
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), key)
	}
}
