package cluster

// Change names, by id, what a committed write touched.
type Change struct {
	Workspaces []string `json:"workspaces,omitempty"`
	// RemovedWorkspaces are those of Workspaces that no longer exist.
	RemovedWorkspaces []string `json:"removed_workspaces,omitempty"`
	// Servers are named by their Refs.
	Servers []string `json:"servers,omitempty"`
	Keys    []string `json:"keys,omitempty"`
	People  []string `json:"people,omitempty"`
	// CancelledRuns must stop, wherever they are running.
	CancelledRuns []string `json:"cancelled_runs,omitempty"`

	Network bool `json:"network,omitzero"`
	// Tokens says that an access token was revoked, and Passes that an administration token was.
	Tokens bool `json:"tokens,omitzero"`
	Passes bool `json:"passes,omitzero"`
	// Plans says that a plan changed, or the number of organizations.
	Plans     bool `json:"plans,omitzero"`
	Settings  bool `json:"settings,omitzero"`
	Approvals bool `json:"approvals,omitzero"`
	Plugins   bool `json:"plugins,omitzero"`
	Peers     bool `json:"peers,omitzero"`
	// Destinations says that one of the audit log's was added, changed or removed.
	Destinations bool `json:"destinations,omitzero"`

	// All says that anything may have changed, and CutOff that this replica can no longer tell.
	All    bool `json:"all,omitzero"`
	CutOff bool `json:"-"`
}
