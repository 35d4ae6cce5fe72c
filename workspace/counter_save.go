package workspace

import (
	"context"
	"log/slog"
	"time"
)

// counterLag is how many of the last counts a crash can lose.
const counterLag = 2 * time.Second

// loadCounters takes over the last process's. Every command is one, where no gateway is running.
func (s *Store) loadCounters(ctx context.Context) error {
	type row struct {
		name  string
		until time.Time
		value int64
	}
	running, err := all(s.read(ctx), func(r *row) []any { return []any{&r.name, stamp{&r.until}, &r.value} },
		`SELECT name, ends_at, value FROM counters WHERE ends_at > $1`, micros(now()))
	for _, r := range running {
		s.counters.byName[r.name] = &tally{until: r.until, value: r.value, started: true}
	}
	return err
}

func (s *Store) saveSoon(name string, t *tally) {
	c := &s.counters
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unsaved == nil {
		c.unsaved, c.saver = map[string]*tally{}, time.AfterFunc(counterLag, s.saveCounters)
	}
	c.unsaved[name] = t
}

func (s *Store) saveCounters() {
	c := &s.counters
	c.saving.Lock()
	defer c.saving.Unlock()
	c.mu.Lock()
	unsaved, saver := c.unsaved, c.saver
	c.unsaved = nil
	c.mu.Unlock()
	if unsaved == nil {
		return
	}
	saver.Stop()
	err := s.write(context.Background(), func(t tx) (err error) {
		for name, tally := range unsaved {
			tally.mu.Lock()
			value := tally.value
			tally.mu.Unlock()
			if err == nil && now().Before(tally.until) {
				err = t.exec(`INSERT INTO counters (name, ends_at, value) VALUES ($1, $2, $3)
					ON CONFLICT (name) DO UPDATE SET ends_at = excluded.ends_at, value = excluded.value`, name, micros(tally.until), value)
			}
		}
		return err
	})
	if err != nil {
		slog.Error("cannot store the counts of rate limits; a restart would forget the latest", "error", err)
	}
}
