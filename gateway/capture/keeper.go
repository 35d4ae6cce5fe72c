// Package capture keeps the arguments and results of calls, beside their audit records.
//
// As a record is, a capture is appended to a journal file before its call is answered, and reaches the store later
// with many others. A replica's disk may go with it, so there a capture waits for the store instead, in a group.
package capture

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/diskspace"
)

const (
	loadAfter = 500 * time.Millisecond
	// maxWaiting is how many bytes may await the store. Past it, calls wait with them, and are refused if the store fails.
	maxWaiting = 16 << 20
)

var errNotStored = errors.New("the gateway cannot store captures; its operator should check the disk and the database")

// Keeper takes captures into the store. It is safe for concurrent use, and does next to nothing while nothing is captured.
type Keeper struct {
	store   *workspace.CaptureStore
	dataDir string
	// ring seals the journals. It is the installation's, which a rotation keeps, so a journal that is left behind still opens.
	ring      *crypto.Keyring
	isReplica bool
	pruner    *pruner

	stop    context.CancelFunc
	running sync.WaitGroup
	// begun has a value when there is something to load, and urge when a call waits for that.
	begun, urge chan struct{}
	// waiting counts the bytes that await the store, and failing says that its last answer was an error.
	waiting atomic.Int64
	failing atomic.Bool

	mu   sync.Mutex
	open *journal

	loading sync.Mutex
	closed  []*journal
}

// Open takes up what an earlier process left in a data folder. No capture outlasts its record, which is kept for the auditRetention.
func Open(ctx context.Context, store *workspace.Store, dataDir string, auditRetention time.Duration) (*Keeper, error) {
	k := &Keeper{
		store: store.Captures, dataDir: dataDir, ring: store.Keyrings.Tokens(), isReplica: store.Cluster.Shared(),
		pruner: newPruner(store.Captures, auditRetention), begun: make(chan struct{}, 1), urge: make(chan struct{}, 1),
	}
	left, err := readJournals(k.folder(), k.ring)
	if err != nil {
		return nil, fmt.Errorf("read the journal of captures: %w", err)
	}
	for _, j := range left {
		k.waiting.Add(int64(j.batch.Size()))
		signal(k.begun)
	}
	k.closed = left
	ctx, k.stop = context.WithCancel(context.WithoutCancel(ctx))
	k.running.Go(func() { k.run(ctx) })
	k.running.Go(func() { k.pruner.run(ctx) })
	return k, nil
}

func (k *Keeper) folder() string { return filepath.Join(k.dataDir, "captures") }

// Close loads what is left. The journal keeps whatever a full disk refuses.
func (k *Keeper) Close() error {
	k.stop()
	k.running.Wait()
	if err := k.Flush(context.Background()); !diskspace.IsFull(err) {
		return err
	}
	return nil
}

// Ready fails while a further capture could not be kept. Captures stop at the disk's floor, as files
// do. Those of approved calls are few, and go on for as long as the store takes other new things.
func (k *Keeper) Ready(approved bool) error {
	waiting := k.waiting.Load()
	switch {
	case waiting > maxWaiting && k.failing.Load():
		return errNotStored
	case k.isReplica:
		return nil
	case approved:
		return diskspace.RoomForRecord(k.dataDir, 2*waiting)
	default: // What waits is written to the database's log, and then to the database.
		return diskspace.RoomForFile(k.dataDir, 2*waiting)
	}
}

// Keep returns once the captures would survive the end of the process, or fails when the context ends first.
// They may yet reach the store then.
func (k *Keeper) Keep(ctx context.Context, calls ...*workspace.CapturedCall) error {
	var unsafe *journal
	for _, call := range calls {
		j, isSafe, err := k.add(call)
		if err != nil {
			return err
		}
		if !isSafe || k.waiting.Load() > maxWaiting {
			unsafe = j
		}
	}
	if unsafe == nil {
		return nil
	}
	signal(k.urge)
	select {
	case <-unsafe.loaded:
		return nil
	case <-ctx.Done():
		return errNotStored
	}
}

// add puts a capture in the open journal, and reports whether that has it on disk.
func (k *Keeper) add(call *workspace.CapturedCall) (_ *journal, isSafe bool, _ error) {
	encoded, err := call.Encode()
	if err != nil {
		return nil, false, err
	}
	var line string
	if !k.isReplica {
		line = sealLine(k.ring, encoded)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.open == nil {
		k.open = newJournal(k.folder())
		signal(k.begun)
	}
	k.open.batch.Add(call, encoded)
	k.waiting.Add(int64(len(encoded)))
	return k.open, !k.isReplica && k.open.write(line), nil
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func (k *Keeper) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.begun:
		}
		urge := k.urge
		if k.failing.Load() {
			urge = nil // Trying again at once would only keep the store busy.
		}
		select {
		case <-ctx.Done():
			return
		case <-urge:
		case <-time.After(loadAfter):
		}
		if k.Flush(ctx) != nil {
			signal(k.begun)
		}
	}
}

// Flush moves all captures into the store.
func (k *Keeper) Flush(ctx context.Context) error {
	k.loading.Lock()
	defer k.loading.Unlock()
	// While the store is failing, the open journal grows instead of their number.
	if err := k.loadClosed(ctx); err != nil {
		return err
	}
	k.mu.Lock()
	if k.open != nil {
		k.closed = append(k.closed, k.open)
		k.open = nil
	}
	k.mu.Unlock()
	return k.loadClosed(ctx)
}

func (k *Keeper) loadClosed(ctx context.Context) error {
	for len(k.closed) > 0 {
		j := k.closed[0]
		err := k.store.Add(ctx, &j.batch)
		wasFailing := k.failing.Swap(err != nil)
		if err != nil && !wasFailing {
			slog.Error("cannot store captures", "error", err)
		}
		if err != nil {
			return err
		}
		k.closed = slices.Delete(k.closed, 0, 1)
		k.waiting.Add(-int64(j.batch.Size()))
		j.remove()
		close(j.loaded)
		k.pruner.grown(j.batch.Workspaces())
	}
	return nil
}

// Find returns what is kept of the call that a record of the workspace is about, or nil.
func (k *Keeper) Find(ctx context.Context, w workspace.Workspace, record workspace.AuditID) (*workspace.Capture, error) {
	// What is in the store can be read even while it takes nothing more.
	unstored := k.Flush(ctx)
	found, err := k.store.Find(ctx, w, record)
	if found == nil && err == nil {
		return nil, unstored
	}
	return found, err
}
