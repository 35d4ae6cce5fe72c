package workspace

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/crypto"
)

// Server is a configured connector, command or URL.
type Server struct {
	ID, OrgID, Name string
	// FlowID is that of the flow that owns it, if one does. Flow is filled in on reading, as WORKSPACE/FLOW.
	FlowID, Flow string
	// Revision grows with every change of Config.
	Revision             int64
	Config               Config
	CreatedAt, UpdatedAt time.Time
	// PersonID is set, and Config holds that person's values, in a personal server as they have connected it.
	PersonID    string
	ConnectedAt time.Time
}

// NewServer returns a server that is not stored yet.
func NewServer(org Organization, name string, config Config) Server {
	return Server{ID: crypto.NewID("srv"), OrgID: org.ID, Name: name, Revision: 1, Config: config}
}

func (s *Store) readServers(ctx context.Context, where string, args ...any) ([]Server, error) {
	s.sealing.RLock()
	defer s.sealing.RUnlock()
	return s.servers(s.read(ctx), where, args...)
}

func (s *Store) servers(t tx, where string, args ...any) ([]Server, error) {
	type row struct {
		Server
		sealed []byte
	}
	columns := func(r *row) []any {
		return []any{&r.ID, &r.OrgID, &r.Name, &r.FlowID, &r.Flow, &r.Revision, stamp{&r.CreatedAt}, stamp{&r.UpdatedAt}, &r.sealed}
	}
	rows, err := all(t, columns, `SELECT s.id, s.org_id, s.name, coalesce(s.flow_id, ''),
		coalesce((SELECT w.name || '/' || f.name FROM flows f JOIN workspaces w ON w.id = f.workspace_id WHERE f.id = s.flow_id), ''),
		s.revision, s.created_at, s.updated_at, v.sealed
		FROM servers s JOIN server_values v ON v.server_id = s.id AND v.name = '`+configValue+`' WHERE `+where+` ORDER BY s.name`, args...)
	servers, rings := make([]Server, len(rows)), map[string]*crypto.Keyring{} // on Postgres each takes a query
	for i := 0; err == nil && i < len(rows); i++ {
		r := rows[i]
		if rings[r.OrgID] == nil {
			if rings[r.OrgID], err = s.keyring(t, r.OrgID); err != nil {
				return nil, err
			}
		}
		servers[i] = r.Server
		err = serverValue{r.ID, configValue, r.sealed}.decode(rings[r.OrgID], r.Server, &servers[i].Config)
	}
	return servers, err
}

// Servers lists an organization's servers.
func (s *Store) Servers(ctx context.Context, org Organization) ([]Server, error) {
	return s.readServers(ctx, `s.org_id = $1`, org.ID)
}

// Server finds one by name.
func (s *Store) Server(ctx context.Context, org Organization, name string) (Server, error) {
	found, err := s.readServers(ctx, `s.org_id = $1 AND lower(s.name) = lower($2)`, org.ID, name)
	return first(found, err, notFound("server", name))
}

// ServerByID finds one by id, or by Ref.
func (s *Store) ServerByID(ctx context.Context, ref string) (Server, error) {
	id, person, personal := strings.Cut(ref, "/")
	found, err := s.readServers(ctx, `s.id = $1`, id)
	server, err := first(found, err, Refuse(ErrNotFound, "the server was removed"))
	if err != nil || !personal {
		return server, err
	}
	return s.Connected(ctx, server, person)
}

// CheckServerName refuses a server that AddServer would, ahead of a slow test.
func (s *Store) CheckServerName(ctx context.Context, org Organization, name string) error {
	if err := CheckName("server", name); err != nil {
		return err
	}
	switch _, err := s.Server(ctx, org, name); {
	case err == nil:
		return taken("server", name)
	case errors.Is(err, ErrNotFound):
		return s.CheckRoom(ctx, org, Plan{Servers: 1})
	default:
		return err
	}
}

// Findings is what a connection test learned, to be stored with the server.
// Any part may be missing.
type Findings struct {
	Listing    *Listing
	Problem    Problem
	Credential []byte
}

// AddServer stores a new server with its findings and grants, or nothing.
func (s *Store) AddServer(ctx context.Context, server Server, found Findings, grants []Grant) error {
	if err := CheckName("server", server.Name); err != nil {
		return err
	}
	return s.change(ctx, func(t tx, change *Change) error {
		err := s.insertServer(t, server, found)
		for i := 0; err == nil && i < len(grants); i++ {
			err = putGrant(t, grants[i], change)
		}
		return err
	})
}

func (s *Store) insertServer(t tx, server Server, found Findings) error {
	if err := checkRoom(t, server.OrgID, Plan{Servers: 1}); err != nil {
		return err
	}
	err := t.must(taken("server", server.Name), `INSERT INTO servers (id, org_id, flow_id, name, revision, created_at, updated_at)
		VALUES ($1, $2, nullif($3, ''), $4, $5, $6, $6) ON CONFLICT DO NOTHING`, server.ID, server.OrgID, server.FlowID, server.Name, server.Revision, micros(now()))
	if err != nil {
		return err
	}
	return s.putServer(t, server, found)
}

// UpdateServer stores the next revision of a server, and drops all that was
// learned from the one before. server.Revision is the new number.
func (s *Store) UpdateServer(ctx context.Context, server Server, found Findings) error {
	return s.changeServer(ctx, server, func(t tx) error { return s.updateServer(t, server, found) })
}

func (s *Store) updateServer(t tx, server Server, found Findings) error {
	err := t.must(changedMeanwhile(server), `UPDATE servers SET revision = $2, updated_at = $3 WHERE id = $1 AND revision = $2 - 1`,
		server.ID, server.Revision, micros(now()))
	if err != nil {
		return err
	}
	// Tokens, pins and people's own values outlast an edit. The caller clears those that must not.
	err = t.exec(`DELETE FROM server_values WHERE server_id = $1 AND name NOT IN ($2, $3) AND name NOT LIKE $4 AND (name NOT LIKE $5 OR name LIKE $6)`,
		server.ID, credentialValue, knownValue, pinsValue+"%", personValue+server.Config.epoch()+"/%", "%/"+listingValue+"%")
	if err == nil {
		err = t.exec(`DELETE FROM approvals WHERE server_id = $1`, server.ID)
	}
	if err != nil {
		return err
	}
	return s.putServer(t, server, found)
}

// SaveFindings stores the outcome of testing a server as it stands. A listing
// replaces those of all workspaces; without one, they stay.
func (s *Store) SaveFindings(ctx context.Context, server Server, found Findings) error {
	return s.changeServer(ctx, server, func(t tx) error {
		if err := checkRevision(t, server); err != nil {
			return err
		}
		if found.Listing != nil {
			if err := t.exec(`DELETE FROM server_values WHERE server_id = $1 AND name LIKE $2`, server.ID, server.valueName(listingValue)+"%"); err != nil {
				return err
			}
		}
		return s.putFindings(t, server, found)
	})
}

// RemoveServer deletes a server and its grants.
func (s *Store) RemoveServer(ctx context.Context, server Server) error {
	return s.changeServer(ctx, server, func(t tx) error {
		return t.must(notFound("server", server.Name), `DELETE FROM servers WHERE id = $1`, server.ID)
	})
}

func (s *Store) changeServer(ctx context.Context, server Server, fn func(tx) error) error {
	return s.change(ctx, func(t tx, change *Change) error {
		if err := touchServer(t, server, change); err != nil {
			return err
		}
		return fn(t)
	})
}

// touchServer adds a server, and the workspaces that use it, to a change.
func touchServer(t tx, server Server, change *Change) error {
	users, err := all(t, single[string], `SELECT workspace_id FROM grants WHERE server_id = $1 UNION SELECT workspace_id FROM flows WHERE id = $2`, server.ID, server.FlowID)
	change.Servers, change.Workspaces = append(change.Servers, server.Ref()), append(change.Workspaces, users...)
	return err
}

func (s *Store) putServer(t tx, server Server, found Findings) error {
	if err := s.encode(t, server, configValue, server.Config); err != nil {
		return err
	}
	return s.putFindings(t, server, found)
}

func (s *Store) putFindings(t tx, server Server, found Findings) error {
	err := s.encode(t, server, problemValue, found.Problem)
	if err == nil && found.Listing != nil {
		err = errors.Join(s.encode(t, server, listingValue, found.Listing), s.noteTools(t, server, found.Listing.Tools))
	}
	if err == nil && found.Credential != nil {
		err = s.encode(t, server, credentialValue, found.Credential)
	}
	return err
}

func checkRevision(t tx, server Server) error {
	found, err := all(t, single[string], `SELECT s.id FROM servers s JOIN server_values v ON v.server_id = s.id AND v.name = $3
		WHERE s.id = $1 AND s.revision = $2`, server.ID, server.Revision, server.valueName(configValue))
	_, err = first(found, err, changedMeanwhile(server))
	return err
}

func changedMeanwhile(server Server) error {
	return Refuse(ErrConflict, "server %q was changed or removed meanwhile; look at it again and retry", server.Name)
}
