package audit

import (
	"context"

	"github.com/patchbay-mcp/patchbay/workspace"
)

// maxVerifying is how many verifications run at once. Each holds one of the store's few connections for long.
const maxVerifying = 2

// Verify checks all that was appended so far against the chain.
func (l *Log) Verify(ctx context.Context, source workspace.AuditSource, proof workspace.AuditProof) (workspace.AuditReport, error) {
	select {
	case l.verifying <- struct{}{}:
		defer func() { <-l.verifying }()
	case <-ctx.Done():
		return workspace.AuditReport{}, context.Cause(ctx)
	}
	if err := l.Flush(ctx); err != nil {
		return workspace.AuditReport{}, err
	}
	return l.store.Verify(ctx, source, proof)
}

// Checkpoint signs the end of the log, with all that was appended so far.
func (l *Log) Checkpoint(ctx context.Context, source workspace.AuditSource) (workspace.AuditCheckpoint, error) {
	if err := l.Flush(ctx); err != nil {
		return workspace.AuditCheckpoint{}, err
	}
	return l.store.Checkpoint(ctx, source)
}
