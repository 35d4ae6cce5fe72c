package workspace

import (
	"context"
)

// settingRows belong to the installation, and are sealed with its key.
const settingRows sealedTable = "settings"

// Setting reads one of the installation's settings, and leaves into as it is if there is none.
func (s *Store) Setting(ctx context.Context, name string, into any) error {
	return sealer{s.read(ctx), s.installation}.setting(name, into)
}

func (t sealer) setting(name string, into any) error {
	_, err := all(t.tx, func(id *string) []any { return []any{id, t.opened(settingRows, id, into)} }, `SELECT id, sealed FROM settings WHERE id = $1`, name)
	return err
}

// SaveSetting stores one.
func (s *Store) SaveSetting(ctx context.Context, name string, value any) error {
	return s.change(ctx, func(t tx, change *Change) error {
		change.Settings = true
		return sealer{t, s.installation}.saveSetting(name, value)
	})
}

func (t sealer) saveSetting(name string, value any) error {
	return t.exec(`INSERT INTO settings (id, sealed) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET sealed = excluded.sealed`, name, t.seal(settingRows, name, value))
}
