package mail

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

const (
	// searchTime is when a search stops asking, and returns what it has.
	searchTime = 15 * time.Second
	// A folder is searched from its end, in spans of UIDs that double. So recent mail is found
	// at once in a folder of any size, and no one request takes long.
	firstSpan = 1000
	maxBatch  = 200
)

type messagePage struct {
	Messages []message `json:"messages"`
	Notes    []string  `json:"notes,omitempty"`
	Next     string    `json:"next_cursor,omitzero"`
}

// position is where a search goes on. Mail that arrives meanwhile does not shift it.
type position struct {
	Folder   string `json:"f"`
	Validity uint32 `json:"v,omitzero"`
	// Highest is the highest UID that is left to search. Zero stands for the whole folder.
	Highest imap.UID `json:"u,omitzero"`
}

// searcher fills one page.
type searcher struct {
	*session
	filter filter
	limit  int
	// inTime ends when the search should stop.
	inTime context.Context
	page   messagePage
	seen   map[string]bool
}

func (s *session) search(ctx context.Context, in query) (sdk.Result, error) {
	filter, err := in.filter()
	if err != nil {
		return sdk.Result{}, err
	}
	start, err := kit.Position[position](in.Cursor)
	if err != nil {
		return sdk.Result{}, err
	}
	folders, err := s.foldersToSearch(in.Folder, start)
	if err != nil {
		return sdk.Result{}, err
	}
	inTime, cancel := reply.InTime(ctx, searchTime)
	defer cancel()
	search := searcher{session: s, filter: filter, limit: in.Limit, inTime: inTime, seen: map[string]bool{}}
	for i, f := range folders {
		if i > 0 {
			start = position{Folder: f.Name}
		}
		if i > 0 && search.mustStop() {
			return search.result(start)
		}
		left, err := search.inFolder(f, start)
		if isRefusal(err) && len(folders) > 1 {
			search.page.Notes = append(search.page.Notes, fmt.Sprintf("The folder %q was skipped, as %v", f.Name, err))
		} else if err != nil {
			return sdk.Result{}, err
		}
		if left > 0 {
			return search.result(position{f.Name, s.opened.UIDValidity, left})
		}
	}
	return sdk.JSON(search.page)
}

var errStaleCursor = errors.New("the cursor is of another search, or its folder has changed: search again without it")

func (s *session) foldersToSearch(wanted string, start position) ([]folder, error) {
	all, err := s.folders()
	if err != nil {
		return nil, err
	}
	folders := everywhere(all)
	if wanted != "" {
		only, err := s.folder(wanted)
		if err != nil {
			return nil, err
		}
		folders = []folder{only}
	}
	if start.Folder == "" {
		return folders, nil
	}
	first := slices.IndexFunc(folders, func(f folder) bool { return f.Name == start.Folder })
	if first < 0 {
		return nil, errStaleCursor
	}
	return folders[first:], nil
}

func (s *searcher) isFull() bool { return len(s.page.Messages) == s.limit }

func (s *searcher) mustStop() bool { return s.isFull() || s.inTime.Err() != nil }

func (s *searcher) result(next position) (sdk.Result, error) {
	s.page.Next = kit.Cursor(next)
	if !s.isFull() {
		s.page.Notes = append(s.page.Notes, fmt.Sprintf("Time ran out in the folder %q. Go on with next_cursor, or narrow the search.", next.Folder))
	}
	return sdk.JSON(s.page)
}

// inFolder returns the highest UID that is left to search, or zero if it reached the folder's start.
func (s *searcher) inFolder(f folder, start position) (left imap.UID, err error) {
	opened, err := s.open(f.Name, forReading)
	if err != nil || opened.NumMessages == 0 {
		return 0, err
	}
	// A server that does not state the next UID gives zero, which wraps around to the highest there can be.
	left = opened.UIDNext - 1
	if start.Highest != 0 {
		if start.Validity != opened.UIDValidity {
			return 0, errStaleCursor
		}
		left = start.Highest
	}
	span := uint64(firstSpan)
	if opened.NumMessages <= firstSpan {
		span = math.MaxUint32
	}
	for ; left > 0; span *= 2 {
		lowest := left - imap.UID(min(span, uint64(left))) + 1
		left, err = s.inSpan(f, imap.UIDRange{Start: lowest, Stop: left})
		if err != nil || s.mustStop() {
			break
		}
	}
	return left, err
}

func (s *searcher) inSpan(f folder, span imap.UIDRange) (left imap.UID, err error) {
	criteria := s.filter.criteria
	criteria.UID = []imap.UIDSet{{span}}
	uids, err := s.matching(criteria)
	if err != nil {
		return 0, err
	}
	// Batches grow when the filter drops what the server found.
	for size := s.limit - len(s.page.Messages); len(uids) > 0; size = min(2*size, maxBatch) {
		batch := uids[:min(size, len(uids))]
		uids = uids[len(batch):]
		messages, err := s.describe(batch...)
		if err != nil {
			return 0, err
		}
		for _, m := range messages {
			s.add(f, m)
			if s.isFull() {
				return m.id.uid - 1, nil
			}
		}
		if len(uids) > 0 && s.mustStop() {
			return uids[0], nil
		}
	}
	return span.Start - 1, nil
}

func (s *searcher) add(f folder, m stored) {
	isRepeat := f.Role == roleAll && s.seen[m.identity()]
	if s.filter.keeps(m) && !isRepeat {
		s.seen[m.identity()] = true
		s.page.Messages = append(s.page.Messages, m.summary())
	}
}

// matching searches the open folder, and returns the latest message first.
func (s *session) matching(criteria imap.SearchCriteria) ([]imap.UID, error) {
	found, err := s.client.UIDSearch(&criteria, nil).Wait()
	if err != nil {
		return nil, failed("search", err)
	}
	uids := found.AllUIDs()
	slices.Reverse(uids)
	return uids, nil
}
