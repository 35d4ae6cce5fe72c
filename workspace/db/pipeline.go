package db

import (
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// pipelineSize is about how many bytes are sent at a time.
const pipelineSize = 1 << 20

// pipeline is statements that go to Postgres without a round trip for each.
type pipeline struct {
	queued *pgx.Batch
	size   int
}

// Together lets the statements of several calls of Each or ExecAll share a round trip to Postgres, also with a
// QueryEach that follows them. They run in their order, but the error of one may come from a later call.
func (t Tx) Together(fn func(Tx) error) error {
	if t.postgres == nil || t.pipeline != nil {
		return fn(t)
	}
	t.pipeline = &pipeline{queued: &pgx.Batch{}}
	if err := fn(t); err != nil {
		return err
	}
	return t.flush()
}

func (p *pipeline) add(t Tx, query string, rows func(run func(args ...any) bool)) (err error) {
	rows(func(args ...any) bool {
		p.queued.Queue(query, storable(args)...)
		for _, arg := range args {
			data, _ := arg.([]byte)
			p.size += 64 + len(data)
		}
		if p.size > pipelineSize {
			err = t.flush()
		}
		return err == nil
	})
	return err
}

// flush runs the statements that are queued, if any are.
func (t Tx) flush() error {
	if t.pipeline == nil || t.pipeline.queued.Len() == 0 {
		return nil
	}
	queued := t.pipeline.queued
	*t.pipeline = pipeline{queued: &pgx.Batch{}}
	return classify(t.postgres.Raw(func(conn any) error {
		return conn.(*stdlib.Conn).Conn().SendBatch(t.ctx, queued).Close()
	}))
}
