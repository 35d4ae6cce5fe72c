package mail

import (
	"context"
	"fmt"

	"github.com/emersion/go-imap/v2"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type moveRequest struct {
	messageRefs
	Folder string `json:"folder" doc:"A name, or inbox, archive, junk or trash."`
	Create bool   `json:"create,omitzero" doc:"Create the folder if it is missing."`
}

type moved struct {
	Moved  int      `json:"moved"`
	Folder string   `json:"folder"`
	NewIDs []string `json:"new_ids,omitempty"`
	Note   string   `json:"note,omitzero"`
}

func (s *session) move(_ context.Context, in moveRequest) (sdk.Result, error) {
	groups, err := s.locate(in.messageRefs)
	if err != nil {
		return sdk.Result{}, err
	}
	var result moved
	result.Folder, err = s.destination(in.Folder, in.Create)
	if err != nil {
		return sdk.Result{}, err
	}
	renamed := map[messageID]messageID{}
	result.Moved, err = s.change(groups, func(uids imap.UIDSet) error {
		placed, err := s.moveTo(result.Folder, uids)
		// Both lists ascend, as a server copies messages in the order of their UIDs.
		before, _ := uids.Nums()
		after, _ := placed.DestUIDs.Nums()
		if len(after) == len(before) {
			for i, uid := range before {
				renamed[s.opened.idOf(uid)] = messageID{result.Folder, placed.UIDValidity, after[i]}
			}
		}
		return err
	})
	result.NewIDs = newIDs(in.Messages, renamed)
	if caps := s.client.Caps(); !caps.Has(imap.CapMove) && !caps.Has(imap.CapUIDPlus) {
		result.Note = "This server cannot erase single messages, so the originals are only marked as deleted. Search for the new IDs."
	}
	return kit.Result(result, err)
}

// newIDs returns each message's new ID in the place of its old one, or nothing unless the server told them all.
func newIDs(oldIDs []string, renamed map[messageID]messageID) (ids []string) {
	for _, text := range oldIDs {
		old, _ := parseID(text) // locate has checked it.
		id, isKnown := renamed[old]
		if !isKnown {
			return nil
		}
		ids = append(ids, id.String())
	}
	return ids
}

// moveTo returns the messages' new UIDs, if the server tells them.
func (s *session) moveTo(folder string, uids imap.UIDSet) (imap.CopyData, error) {
	if folder == s.opened.name {
		return imap.CopyData{UIDValidity: s.opened.UIDValidity, DestUIDs: uids}, nil
	}
	// The library's stand-in for MOVE erases the originals even if the copy fails, and other deleted mail with them.
	if !s.client.Caps().Has(imap.CapMove) {
		return s.copyAndErase(folder, uids)
	}
	data, err := s.client.Move(uids, folder).Wait()
	if err != nil {
		return imap.CopyData{}, failedChange(fmt.Sprintf("move mail to %q", folder), err)
	}
	placed, _ := data.DestUIDs.(imap.UIDSet)
	return imap.CopyData{UIDValidity: data.UIDValidity, DestUIDs: placed}, nil
}

func (s *session) copyAndErase(folder string, uids imap.UIDSet) (imap.CopyData, error) {
	if !s.canKeep(imap.FlagDeleted) {
		return imap.CopyData{}, fmt.Errorf("this account may not take mail out of the folder %q", s.opened.name)
	}
	data, err := s.client.Copy(uids, folder).Wait()
	if err != nil {
		return imap.CopyData{}, failedChange(fmt.Sprintf("copy mail to %q", folder), err)
	}
	if err := s.erase(uids); err != nil {
		return imap.CopyData{}, fmt.Errorf("the mail was copied to %q, but may be in %q too (%w). %s: search for it before you move it again",
			folder, s.opened.name, err, rest.OutcomeUnknown)
	}
	return *data, nil
}

// erase removes messages from the open folder. Without UIDPLUS it only marks them, because
// a plain EXPUNGE would also erase what the user has marked as deleted and may want back.
func (s *session) erase(uids imap.UIDSet) error {
	if err := s.store(uids, imap.StoreFlagsAdd, imap.FlagDeleted); err != nil {
		return err
	}
	if !s.client.Caps().Has(imap.CapUIDPlus) {
		return nil
	}
	return failed("erase the messages", s.client.UIDExpunge(uids).Close())
}
