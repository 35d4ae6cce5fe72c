package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// Setup is all that an organization's owners have configured.
type Setup struct {
	// Version changes whenever any of it does.
	Version    string
	Servers    []Server
	Workspaces []WorkspaceSetup
	// ServerKeys are as ServerStore.Keys returns them.
	ServerKeys []Variable
}

// SecretsFor returns those that are looked for in the text of a workspace's flow.
func (s Setup) SecretsFor(w WorkspaceSetup) []Variable {
	return slices.Concat(w.Variables, s.ServerKeys)
}

// WorkspaceSetup is a workspace and what is configured in it.
type WorkspaceSetup struct { //nolint:revive // Setup is that of a whole organization.
	Workspace
	Options   Options
	Variables []Variable
	Grants    []Grant
	Flows     []Flow
	// OutsideCheck is nil if it has none.
	OutsideCheck *OutsideCheck
}

// ErrSetupChanged is the conflict of a change that was based on an earlier Setup.
var ErrSetupChanged = Refuse(ErrConflict, "someone changed the organization's servers or workspaces meanwhile, so nothing was applied; look at the changes again and retry")

// SetupStore reads and changes all of an organization's configuration at once.
type SetupStore struct {
	db      *database
	servers *ServerStore
}

// Read returns an organization's setup as it was at one moment.
func (s *SetupStore) Read(ctx context.Context, org Organization) (Setup, error) {
	for {
		before, err := setupVersion(s.db.read(ctx), org)
		if err != nil {
			return Setup{}, err
		}
		setup, readErr := s.readOnce(ctx, org, before)
		after, err := setupVersion(s.db.read(ctx), org)
		if err != nil {
			return Setup{}, err
		}
		// A change during the read makes its result worthless, even if that is an error.
		if after == before {
			return setup, readErr
		}
	}
}

// readOnce makes one query for each kind of thing, however many workspaces there are.
func (s *SetupStore) readOnce(ctx context.Context, org Organization, version string) (Setup, error) {
	servers, err := s.servers.List(ctx, org)
	if err != nil {
		return Setup{}, err
	}
	workspaces, err := readSealed(ctx, s.db, org.ID, func(t sealer) ([]WorkspaceSetup, error) { return workspaceSetups(t, org) })
	return Setup{Version: version, Servers: servers, Workspaces: workspaces, ServerKeys: s.servers.rows.keys(servers)}, err
}

func workspaceSetups(t sealer, org Organization) ([]WorkspaceSetup, error) {
	columns := func(w *WorkspaceSetup) []any {
		w.Org = org
		return []any{&w.ID, &w.Name, db.InMicros(&w.CreatedAt), db.InJSON(&w.Options)}
	}
	found, err := db.All(t.Tx, columns, `SELECT id, name, created_at, options FROM workspaces WHERE org_id = $1 ORDER BY name`, org.ID)
	if err != nil {
		return nil, err
	}
	granted, err := grants(t.Tx, `w.org_id = $1`, org.ID)
	if err != nil {
		return nil, err
	}
	set, err := variables(t, `org_id = $1`, org.ID)
	if err != nil {
		return nil, err
	}
	deployed, err := flows(t, `v.org_id = $1 AND v.version = f.version`, org.ID)
	if err != nil {
		return nil, err
	}
	checks, err := outsideChecks(t, `org_id = $1`, org.ID)
	if err != nil {
		return nil, err
	}
	grantsOf := grouped(granted, func(g Grant) string { return g.WorkspaceID })
	variablesOf := grouped(set, func(v Variable) string { return v.workspaceID })
	flowsOf := grouped(deployed, func(f Flow) string { return f.WorkspaceID })
	for i, w := range found {
		found[i].Grants = grantsOf[w.ID]
		found[i].Variables = variablesOf[w.ID]
		found[i].Flows = flowsOf[w.ID]
		found[i].OutsideCheck = checks[w.ID]
	}
	return found, nil
}

func grouped[T any](values []T, key func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, value := range values {
		groups[key(value)] = append(groups[key(value)], value)
	}
	return groups
}

// setupVersion is a digest of the setup that takes in no secret. It includes each grant's
// filter and rules, because a grant that is made anew starts its revisions again.
func setupVersion(t db.Tx, org Organization) (string, error) {
	marks, err := db.All(t, db.Single[string], `SELECT id || ' ' || revision FROM servers WHERE org_id = $1
		UNION ALL SELECT id || ' ' || revision FROM workspaces WHERE org_id = $1
		UNION ALL SELECT id || ' ' || revision FROM audit_destinations WHERE org_id = $1
		UNION ALL SELECT id || ' ' || updated_at FROM variables WHERE org_id = $1
		UNION ALL SELECT f.id || ' ' || f.version || f.paused FROM flows f JOIN workspaces w ON w.id = f.workspace_id WHERE w.org_id = $1
		UNION ALL SELECT w.id || g.server_id || ' ' || g.revision || g.filter || g.selection || g.rules || g.pinned || g.disabled
			FROM grants g JOIN workspaces w ON w.id = g.workspace_id WHERE w.org_id = $1`, org.ID)
	slices.Sort(marks)
	digest := sha256.Sum256([]byte(strings.Join(marks, "\n")))
	return hex.EncodeToString(digest[:16]), err
}
