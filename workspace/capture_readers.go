package workspace

import (
	"context"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// Readers lists the people of a workspace whom an owner has let read its captures.
func (s *CaptureStore) Readers(ctx context.Context, w Workspace) ([]Person, error) {
	return db.All(s.db.read(ctx), (*Person).columns, `SELECT `+personColumns+` FROM capture_readers r JOIN people p ON p.id = r.person_id
		WHERE r.workspace_id = $1 ORDER BY p.email`, w.ID)
}

// AddReader lets one of a workspace's people read its captures, for as long as they have a role there.
func (s *CaptureStore) AddReader(ctx context.Context, w Workspace, email string) error {
	notThere := Refuse(ErrNotFound, "%.80q has no role in workspace %q; owners read its captures already, and anyone else needs a role there first", email, w.Name)
	return s.db.write(ctx, func(t db.Tx) error {
		return t.Must(InField("email", notThere), `INSERT INTO capture_readers (workspace_id, person_id)
			SELECT s.workspace_id, s.person_id FROM seats s JOIN people p ON p.id = s.person_id WHERE s.workspace_id = $1 AND p.email = $2
			ON CONFLICT (workspace_id, person_id) DO UPDATE SET person_id = excluded.person_id`, w.ID, email)
	})
}

// RemoveReader takes that right back.
func (s *CaptureStore) RemoveReader(ctx context.Context, w Workspace, email string) error {
	return s.db.write(ctx, func(t db.Tx) error {
		return t.Must(Refuse(ErrNotFound, "%.80q is no capture reader of workspace %q", email, w.Name),
			`DELETE FROM capture_readers WHERE workspace_id = $1 AND person_id IN (SELECT id FROM people WHERE email = $2)`, w.ID, email)
	})
}
