package sql

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

// maxSessions bounds the connections of one workspace. Other calls wait.
const maxSessions = 8

// timeLimit is the time that some work gets, and the setting that gives it.
type timeLimit struct {
	seconds int
	setting string
}

func (c *connector) statementTime() timeLimit { return timeLimit{c.TimeoutSeconds, "timeout_seconds"} }

// withSession runs work in a new session, once, and words its failure.
// After a failure work may still be running, so the caller must not look at what it fills in.
func (c *connector) withSession(ctx context.Context, access engine.Access, limit timeLimit, work func(engine.Session) error) error {
	began := time.Now()
	ctx, cancel := reply.InTime(ctx, time.Duration(limit.seconds)*time.Second)
	defer cancel()
	if c.sessions.Acquire(ctx, 1) != nil {
		return fmt.Errorf("nothing was run, because %d other statements kept this server busy: try again", maxSessions)
	}
	done := make(chan error, 1)
	go func() {
		defer c.sessions.Release(1)
		done <- c.runSession(ctx, access, func(session engine.Session) error {
			err := work(session)
			if err != nil && ctx.Err() != nil {
				return lateError(err, time.Since(began), limit)
			}
			return err
		})
	}()
	select {
	case err := <-done:
		return c.withAdvice(err)
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return c.withAdvice(err)
	// SQLite cannot be stopped inside one of its functions.
	case <-time.After(2 * engine.Grace):
		err := errors.New("the statement ran out of time, and has not stopped yet")
		if access == engine.ReadWrite {
			err = &engine.UncertainError{Cause: err}
		}
		return c.withAdvice(err)
	}
}

func (c *connector) runSession(ctx context.Context, access engine.Access, work func(engine.Session) error) error {
	session, err := c.database.Open(ctx, access)
	if err != nil {
		return err
	}
	defer session.Close()
	if err := c.checkRights(session); err != nil {
		return err
	}
	return work(session)
}

// lateError stands for whatever a statement failed with once it had been cancelled.
func lateError(cause error, took time.Duration, limit timeLimit) error {
	err := fmt.Errorf("the statement was cancelled after %v. Have it do less, or ask an owner to raise the setting %s or the gateway's limit for a call",
		took.Round(100*time.Millisecond), limit.setting)
	if _, isUncertain := errors.AsType[*engine.UncertainError](cause); isUncertain {
		return &engine.UncertainError{Cause: err}
	}
	return err
}

func (c *connector) withAdvice(err error) error {
	_, isUncertain := errors.AsType[*engine.UncertainError](err)
	switch {
	case isUncertain:
		return fmt.Errorf("%w. %s and the statement was not sent again: check whether it took effect before you repeat it", err, rest.OutcomeUnknown)
	case errors.Is(err, engine.ErrOnlyReads) && c.AllowWrites:
		return fmt.Errorf("%w. To change something, use the tool execute", err)
	case errors.Is(err, engine.ErrOnlyReads):
		return fmt.Errorf("%w. An owner can add a tool that writes, with the setting allow_writes", err)
	}
	return err
}
