package workspace

import (
	"context"
	"maps"
	"sync"
	"time"
)

// Counter is a quantity with a limit, such as the calls of one minute.
type Counter struct {
	Name  string
	Limit int64
	// Until is when it starts afresh. It applies to a counter that is not running yet.
	Until time.Time
	// Start, if set, gives its first value.
	Start func() (int64, error)
}

// Window returns a counter of events in the current one of equal periods.
func Window(name string, limit int64, period time.Duration) Counter {
	return Counter{Name: name, Limit: limit, Until: time.Now().Truncate(period).Add(period)}
}

// counters are in memory where one process owns the store, with a copy for the next one. Where several share it they are in a table.
type counters struct {
	mu      sync.Mutex
	byName  map[string]*tally
	sweptAt time.Time
	// unsaved are the tallies that have changed since they were stored, by name, and saver is due to store them.
	unsaved map[string]*tally
	saver   *time.Timer
	saving  sync.Mutex
}

type tally struct {
	until time.Time

	mu      sync.Mutex
	value   int64
	started bool
}

func (c *counters) tally(counter Counter) *tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if now.Sub(c.sweptAt) > time.Minute {
		c.sweptAt = now
		maps.DeleteFunc(c.byName, func(_ string, t *tally) bool { return !now.Before(t.until) })
	}
	t := c.byName[counter.Name]
	if t == nil || !now.Before(t.until) {
		t = &tally{until: counter.Until}
		c.byName[counter.Name] = t
	}
	return t
}

// Count adds to a counter, unless that would take it over its limit. Taking away always succeeds.
func (s *Store) Count(ctx context.Context, counter Counter, delta int64) (ok bool, err error) {
	if s.cluster != nil {
		return s.countShared(ctx, counter, delta)
	}
	t := s.counters.tally(counter)
	if counter.Start == nil { // nothing else could tell its value
		defer s.saveSoon(counter.Name, t)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.started && counter.Start != nil {
		if t.value, err = counter.Start(); err != nil {
			return false, err
		}
	}
	if t.started, ok = true, delta <= 0 || t.value+delta <= counter.Limit; ok {
		t.value = max(0, t.value+delta)
	}
	return ok, nil
}

// Throttle counts one event on each counter in turn, and refuses at the first that is full.
func (s *Store) Throttle(ctx context.Context, what string, counters ...Counter) error {
	for _, counter := range counters {
		if ok, err := s.Count(ctx, counter, 1); err != nil {
			return err
		} else if !ok {
			return Refuse(ErrLimit, "there have been too many %s; try again in %d minutes", what, int(time.Until(counter.Until).Minutes())+1)
		}
	}
	return nil
}

func (s *Store) countShared(ctx context.Context, counter Counter, delta int64) (bool, error) {
	t := tx{ctx: ctx, db: s.writer}
	for {
		// One row if the counter is running, which says whether there was room. The commit is not waited for.
		room, err := all(t, single[bool], `WITH lazily AS (SELECT set_config('synchronous_commit', 'off', TRUE)),
			running AS (SELECT name, $2::bigint <= 0 OR value + $2 <= $3 AS room FROM counters, lazily WHERE name = $1 AND ends_at > $4 FOR UPDATE OF counters),
			counted AS (UPDATE counters c SET value = greatest(0, c.value + $2) FROM running WHERE c.name = running.name AND room)
			SELECT room FROM running`, counter.Name, delta, counter.Limit, micros(now()))
		if err != nil || len(room) > 0 || !now().Before(counter.Until) {
			return err == nil && (len(room) == 0 || room[0]), err
		}
		var value int64
		if counter.Start != nil {
			value, err = counter.Start()
		}
		if err == nil {
			err = t.exec(`INSERT INTO counters (name, ends_at, value) VALUES ($1, $2, $3)
				ON CONFLICT (name) DO UPDATE SET ends_at = excluded.ends_at, value = excluded.value WHERE counters.ends_at <= $4`,
				counter.Name, micros(counter.Until), value, micros(now()))
		}
		if err != nil {
			return false, err
		}
	}
}

// ResetCounter has a counter start afresh.
func (s *Store) ResetCounter(ctx context.Context, name string) error {
	if s.cluster != nil {
		return tx{ctx: ctx, db: s.writer}.exec(`DELETE FROM counters WHERE name = $1`, name)
	}
	s.counters.mu.Lock()
	defer s.counters.mu.Unlock()
	delete(s.counters.byName, name)
	return nil
}
