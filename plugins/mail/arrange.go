package mail

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/emersion/go-imap/v2"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

type messageRefs struct {
	Messages []string `json:"message_ids" min:"1" max:"500" doc:"The messages' IDs."`
}

// group is the messages of one folder.
type group struct {
	first messageID
	uids  []imap.UID
}

func (g group) set() imap.UIDSet { return imap.UIDSetNum(g.uids...) }

// locate checks every ID before anything is changed, since a server ignores a UID that it does not have.
func (s *session) locate(in messageRefs) ([]group, error) {
	var groups []group
	for _, text := range in.Messages {
		id, err := parseID(text)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(groups, func(g group) bool { return g.first.folder == id.folder && g.first.validity == id.validity })
		if i < 0 {
			groups = append(groups, group{id, []imap.UID{id.uid}})
		} else if !slices.Contains(groups[i].uids, id.uid) {
			groups[i].uids = append(groups[i].uids, id.uid)
		}
	}
	for _, g := range groups {
		if err := s.openAt(g.first, forWriting); err != nil {
			return nil, err
		}
		present, err := s.matching(imap.SearchCriteria{UID: []imap.UIDSet{g.set()}, NotFlag: []imap.Flag{imap.FlagDeleted}})
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(g.uids, func(uid imap.UID) bool { return !slices.Contains(present, uid) }); i >= 0 {
			return nil, fmt.Errorf("nothing was changed, as %w", goneError(s.opened.idOf(g.uids[i])))
		}
	}
	return groups, nil
}

// change calls do for the messages of each folder, with that folder open. It returns how many there are.
func (s *session) change(groups []group, do func(imap.UIDSet) error) (count int, err error) {
	for _, g := range groups {
		err := s.openAt(g.first, forWriting)
		if err == nil {
			err = do(g.set())
		}
		if err != nil && count > 0 {
			return 0, fmt.Errorf("%d of the messages were done, but not those in %q: %w", count, g.first.folder, err)
		}
		if err != nil {
			return 0, err
		}
		count += len(g.uids)
	}
	return count, nil
}

// store adds or removes flags in the open folder, and leaves a message's other flags alone.
func (s *session) store(uids imap.UIDSet, op imap.StoreFlagsOp, flags ...imap.Flag) error {
	if len(flags) == 0 {
		return nil
	}
	err := s.client.Store(uids, &imap.StoreFlags{Op: op, Silent: true, Flags: flags}, nil).Close()
	return failed("change the flags", err)
}

// canKeep reports whether the open folder stores a flag. A server drops any other without a word.
func (s *session) canKeep(flag imap.Flag) bool {
	kept := s.opened.PermanentFlags
	isKeyword := flag[0] != '\\'
	return kept == nil || hasFlag(kept, flag) || isKeyword && hasFlag(kept, imap.FlagWildcard)
}

// mark adds or removes a flag of one message, if its folder stores that flag.
func (s *session) mark(id messageID, op imap.StoreFlagsOp, flag imap.Flag) error {
	if err := s.openAt(id, forWriting); err != nil || !s.canKeep(flag) {
		return err
	}
	return s.store(imap.UIDSetNum(id.uid), op, flag)
}

type flagChange struct {
	messageRefs
	Read           *bool    `json:"read,omitzero" doc:"Mark as read, or as unread."`
	Flagged        *bool    `json:"flagged,omitzero" doc:"Set or clear the flag, or star."`
	AddKeywords    []string `json:"add_keywords,omitzero" max:"20" doc:"Tags to add, each one word."`
	RemoveKeywords []string `json:"remove_keywords,omitzero" max:"20" doc:"Tags to remove."`
}

var keyword = kit.Regexp(`^[\w$.:/+&@#-]{1,50}$`)

func (in flagChange) flags() (add, remove []imap.Flag, err error) {
	for _, word := range slices.Concat(in.AddKeywords, in.RemoveKeywords) {
		if !keyword().MatchString(word) {
			return nil, nil, fmt.Errorf("%q cannot be a keyword: use up to 50 ASCII letters, digits, dashes and underscores", kit.Clip(word, 100))
		}
	}
	asFlag := func(word string) imap.Flag { return imap.Flag(word) }
	add = kit.Each(in.AddKeywords, asFlag)
	remove = kit.Each(in.RemoveKeywords, asFlag)
	for flag, wanted := range map[imap.Flag]*bool{imap.FlagSeen: in.Read, imap.FlagFlagged: in.Flagged} {
		if wanted != nil && *wanted {
			add = append(add, flag)
		} else if wanted != nil {
			remove = append(remove, flag)
		}
	}
	if len(add)+len(remove) == 0 {
		return nil, nil, errors.New("give read, flagged, add_keywords or remove_keywords")
	}
	return add, remove, nil
}

func (s *session) flag(_ context.Context, in flagChange) (sdk.Result, error) {
	add, remove, err := in.flags()
	if err != nil {
		return sdk.Result{}, err
	}
	groups, err := s.locate(in.messageRefs)
	if err != nil {
		return sdk.Result{}, err
	}
	count, err := s.change(groups, func(uids imap.UIDSet) error {
		for _, flag := range add {
			if !s.canKeep(flag) {
				return fmt.Errorf("the server does not store %s in the folder %q", flag, s.opened.name)
			}
		}
		if err := s.store(uids, imap.StoreFlagsAdd, add...); err != nil {
			return err
		}
		return s.store(uids, imap.StoreFlagsDel, remove...)
	})
	return kit.Result(struct {
		Changed int `json:"changed"`
	}{count}, err)
}
