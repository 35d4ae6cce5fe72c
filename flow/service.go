package flow

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/gateway"
	"github.com/patchbay-mcp/patchbay/gateway/endpoint"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/outbound"
	"github.com/patchbay-mcp/patchbay/gateway/plans"
	"github.com/patchbay-mcp/patchbay/gateway/policy"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Service deploys and runs an installation's flows.
type Service struct {
	flowStore      *workspace.FlowStore
	runStore       *workspace.RunStore
	variableStore  *workspace.VariableStore
	serverStore    *workspace.ServerStore
	memoryStore    *workspace.MemoryStore
	resultStore    *workspace.ResultStore
	orgStore       *workspace.OrgStore
	workspaceStore *workspace.WorkspaceStore
	approvalStore  *workspace.ApprovalStore
	peopleStore    *workspace.PeopleStore
	approvals      *policy.Approvals
	untrusted      *policy.Untrusted
	plans          *plans.Meter
	gateway        *gateway.Gateway
	liveWorkspaces *live.Workspaces
	liveServers    *live.Servers
	network        *outbound.Network
	mcp            *endpoint.Endpoint
	// hidden has the folders that scripts may not read.
	hidden   []string
	history  history
	recorder recorder
	backlog  backlog

	// loaded holds a weak.Pointer[deployment] for each workspace's id.
	loaded sync.Map
	// running holds an *atomic.Int64 for each workspace's id, which counts its runs.
	running sync.Map
	// cancels holds a context.CancelCauseFunc for the id of each run in progress, and claims those of the queued ones.
	cancels, claims sync.Map
	// owed holds the ids of the runs that a command has queued. serving says that Serve runs, so that none is owed.
	owed    sync.Map
	serving atomic.Bool

	// sweepSoon has a value when a change calls for a sweep, and the doubts say what it must check.
	sweepSoon                       chan struct{}
	callersInDoubt, requestsInDoubt doubt

	// stopping ends when the gateway begins to stop.
	stopping     context.Context
	stop, giveUp context.CancelFunc
}

// New returns the flows of a gateway, and sees to the runs that the last gateway left unfinished.
func New(ctx context.Context, store *workspace.Store, parts *gateway.Parts, mcp *endpoint.Endpoint, hidden []string) (*Service, error) {
	s := &Service{
		flowStore:      store.Flows,
		runStore:       store.Runs,
		variableStore:  store.Variables,
		serverStore:    store.Servers,
		memoryStore:    store.Memory,
		resultStore:    store.Results,
		orgStore:       store.Orgs,
		workspaceStore: store.Workspaces,
		approvalStore:  store.Approvals,
		peopleStore:    store.People,
		approvals:      parts.Approvals,
		untrusted:      parts.Untrusted,
		plans:          parts.Plans,
		sweepSoon:      make(chan struct{}, 1),
		gateway:        parts.Calls,
		liveWorkspaces: parts.Workspaces,
		liveServers:    parts.Servers,
		network:        parts.Network,
		mcp:            mcp,
		hidden:         hidden,
		history:        history{store: store.Runs, grown: map[[2]string]struct{}{}},
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.recorder = recorder{store: store.Runs, next: map[*queuedRun]*commit{}, awaited: make(chan struct{}, 1)}
	s.recorder.givingUp, s.giveUp = context.WithCancel(context.Background())
	s.backlog = backlog{store: store.Runs, work: s.work}
	// Requests may have been decided, and keys revoked, while no gateway ran.
	s.requestsInDoubt.Store(true)
	s.callersInDoubt.Store(true)
	store.Cluster.Watch(s.hear)
	return s, s.recoverRuns(ctx)
}

// Flush stores the records of runs as they now stand.
func (s *Service) Flush() { s.history.save(false) }

// Close stores the records of runs. Call it once nothing runs any more.
func (s *Service) Close() { s.history.save(true) }

// admit counts a run against its workspace's limit.
func (s *Service) admit(workspaceID string) (leave func(), _ error) {
	counter, ok := s.running.Load(workspaceID)
	if !ok {
		counter, _ = s.running.LoadOrStore(workspaceID, new(atomic.Int64))
	}
	running := counter.(*atomic.Int64)
	leave = func() { running.Add(-1) }
	runs := running.Add(1)
	if runs > maxRuns {
		leave()
		return nil, workspace.Refuse(workspace.ErrLimit, "the workspace has %d runs in progress, which is the limit; try again later", maxRuns)
	}
	return leave, nil
}

// Draft is a flow as someone hands it in.
type Draft struct {
	Name, Source string
	// Trusted says that it is the operator's, so the addresses written in it may be private.
	Trusted bool
	// NoServers says that it is from someone who may not add servers, and so not name one by its URL.
	NoServers bool
}

// Deploy makes a draft the flow's next version. basedOn, unless 0, must be the
// current one. The error is Problems if those are why it failed.
func (s *Service) Deploy(ctx context.Context, caller gateway.Caller, draft Draft, basedOn int64) (workspace.Flow, Problems, error) {
	d, problems, err := s.prepare(ctx, caller, draft)
	if err != nil {
		return workspace.Flow{}, nil, err
	}
	flow, err := d.save(ctx, caller.Workspace(), basedOn)
	return flow, problems, err
}

func (d *deployed) save(ctx context.Context, w workspace.Workspace, basedOn int64) (workspace.Flow, error) {
	flow := d.Flow
	flow.Version = basedOn
	flow.Triggers = d.storedTriggers()
	servers := xslices.Map(d.servers, func(own *ownServer) workspace.Server { return d.server(w, own) })
	return d.service.flowStore.Deploy(ctx, w, flow, servers)
}
