package format

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// The limits on one reading of a document.
const (
	// MaxMemory is the most that a format may hold at once.
	MaxMemory = 128 << 20
	// MaxTime is the longest that a reading may take.
	MaxTime = 30 * time.Second

	// A file may expand to freeExpansion plus maxRatio times its size, and never past maxExpansion.
	freeExpansion = 32 << 20
	maxRatio      = 100
	maxExpansion  = 1 << 30
)

// Budget counts what one reading uses. After one limit is exceeded, every
// method fails, so a library that swallows the error cannot hide it. A Budget
// is for one goroutine.
type Budget struct {
	ctx          context.Context
	held         int64
	expanded     int64
	maxExpansion int64
	exceeded     error
	isLarge      bool
}

// NewBudget returns the budget for a file of size bytes. Its time ends with ctx.
func NewBudget(ctx context.Context, size int64) *Budget {
	return &Budget{ctx: ctx, maxExpansion: min(freeExpansion+maxRatio*size, maxExpansion)}
}

// Err reports an exceeded limit or the end of the time. Call it in every loop that reads no input.
func (b *Budget) Err() error {
	if b.exceeded == nil && b.ctx.Err() != nil {
		b.exceeded = context.Cause(b.ctx)
	}
	return b.exceeded
}

// Hold counts n bytes that the format is about to keep in memory.
func (b *Budget) Hold(n int) error {
	b.held += int64(n)
	if b.exceeded == nil && (n < 0 || n > MaxMemory || b.held > MaxMemory) {
		b.exceeded = fmt.Errorf("%w: reading it takes more than %d MiB of memory; ask for a smaller file", ErrLimit, MaxMemory>>20)
	}
	if b.held > largeReading && !b.isLarge {
		b.isLarge = true
		collectEagerly(b.ctx)
	}
	return b.Err()
}

// Release gives back n bytes that were held.
func (b *Budget) Release(n int) { b.held -= int64(n) }

// Spend counts n bytes of expansion, such as content that the file has repeated.
func (b *Budget) Spend(n int) error {
	b.expanded += int64(n)
	if b.exceeded == nil && b.expanded > b.maxExpansion {
		b.exceeded = fmt.Errorf("%w: it expands to more than %d MiB; ask for a smaller file", ErrLimit, b.maxExpansion>>20)
	}
	return b.Err()
}

// Expand counts what is read from r, which is a decompressor, and checks the time at every read.
func (b *Budget) Expand(r io.Reader) io.Reader { return expansion{r, b} }

type expansion struct {
	source io.Reader
	budget *Budget
}

func (e expansion) Read(p []byte) (int, error) {
	n, err := e.source.Read(p)
	if exceeded := e.budget.Spend(n); exceeded != nil {
		return 0, exceeded
	}
	return n, err
}

// ReadAll reads r to its end and holds the length of the result. With an error
// of r, it also returns what came before.
func (b *Budget) ReadAll(r io.Reader) ([]byte, error) {
	// The pieces and their joined copy exist together, so each byte counts twice until the end.
	var pieces [][]byte
	total := 0
	for size := 4 << 10; ; size = min(2*size, 1<<20) {
		piece := make([]byte, size)
		n, err := fill(r, piece)
		pieces = append(pieces, piece[:n])
		total += n
		if exceeded := b.Hold(2 * n); exceeded != nil {
			return nil, exceeded
		}
		if err == nil {
			continue
		}
		b.Release(total)
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return bytes.Join(pieces, nil), err
	}
}

// fill differs from [io.ReadFull] in that the end of r and a cut-off r give different errors.
func fill(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	return n, err
}
