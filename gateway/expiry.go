package gateway

import (
	"context"
	"log/slog"
	"time"
)

// expireEvery bounds how long something stays on disk after its time is over.
const expireEvery = 5 * time.Minute

// expireUntilDone has stores delete what they keep for a limited time. A short command ends before the first round.
func expireUntilDone(ctx context.Context, stores ...func(context.Context, time.Time) error) {
	for wait := 10 * time.Second; ; wait = expireEvery {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		for _, expire := range stores {
			if err := expire(ctx, time.Now()); err != nil && ctx.Err() == nil {
				slog.Error("cannot delete what has expired", "error", err)
			}
		}
	}
}
