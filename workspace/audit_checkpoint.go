package workspace

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// checkpointSigner is the name in the public key, and beside a checkpoint's signature.
const checkpointSigner = "patchbay-audit"

// AuditCheckpoint says where the log ended at one moment. It is of use only if it is kept somewhere else.
type AuditCheckpoint struct {
	Checkpoint string `json:"checkpoint" doc:"A signed note, as c2sp.org/signed-note defines it."`
	PublicKey  string `json:"public_key" doc:"It checks the signature, and is the same for as long as the installation lasts."`
}

// checkpoint is the text of the note.
type checkpoint struct {
	Time   time.Time  `json:"time"`
	Chains []chainEnd `json:"chains"`
}

// chainEnd names the newest link of a chain, or none if it had none.
type chainEnd struct {
	Org      string    `json:"org"`
	StoredAt time.Time `json:"stored_at,omitzero"`
	Seal     []byte    `json:"seal,omitempty"`
}

// signingKey signs checkpoints. It is a note.Signer.
type signingKey struct {
	note.Verifier
	private ed25519.PrivateKey
	public  string
}

func (k chainKey) signingKey() signingKey {
	private := ed25519.NewKeyFromSeed(k.mac("signing key", nil))
	// Neither fails on a valid name and key.
	public, _ := note.NewEd25519VerifierKey(checkpointSigner, private.Public().(ed25519.PublicKey))
	verifier, _ := note.NewVerifier(public)
	return signingKey{verifier, private, public}
}

func (k signingKey) Sign(message []byte) ([]byte, error) {
	return ed25519.Sign(k.private, message), nil
}

// Checkpoint signs the present ends of a source's chains.
func (s *AuditStore) Checkpoint(ctx context.Context, source AuditSource) (AuditCheckpoint, error) {
	where := source.where()
	where.And(true, "org <> $%d", allChains)
	heads, err := auditHeads(s.db.read(ctx), where.String()+` ORDER BY org`, where.Args...)
	if err != nil {
		return AuditCheckpoint{}, err
	}
	damaged := Refuse(ErrConflict, "the end of the audit log's chain is damaged, so it cannot be signed; `patchbay audit verify` says how")
	if len(heads) == 0 {
		return AuditCheckpoint{}, damaged
	}
	content := checkpoint{Time: db.Now()}
	for _, head := range heads {
		if !head.isGenuine(s.chain.key) {
			return AuditCheckpoint{}, damaged
		}
		end := chainEnd{Org: head.org}
		// An organization learns nothing of an earlier one of the same name.
		if head.end.position > 0 && (source.All || head.end.storedAt >= head.since) {
			end.StoredAt = timeOf(head.end.storedAt)
			end.Seal = head.end.seal
		}
		content.Chains = append(content.Chains, end)
	}
	text, err := json.Marshal(content)
	if err != nil {
		return AuditCheckpoint{}, err
	}
	key := s.chain.key.signingKey()
	signed, err := note.Sign(&note.Note{Text: string(text) + "\n"}, key)
	return AuditCheckpoint{Checkpoint: string(signed), PublicKey: key.public}, err
}

// errOtherSigner means that a checkpoint is well formed, but that this installation's key has not signed it.
var errOtherSigner = errors.New("signed with another key")

// open reads a checkpoint that the key has signed.
func (k signingKey) open(text string) (c checkpoint, _ error) {
	// Mail, editors and forms change the ends of lines and of the text.
	var tidy []byte
	for line := range strings.Lines(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))) {
		tidy = fmt.Appendln(tidy, strings.TrimSpace(line))
	}
	opened, err := note.Open(tidy, note.VerifierList(k))
	if _, unknown := errors.AsType[*note.UnverifiedNoteError](err); unknown {
		return c, errOtherSigner
	}
	if _, forged := errors.AsType[*note.InvalidSignatureError](err); forged {
		return c, Invalid("the checkpoint was changed after it was signed; use a copy that was not")
	}
	if err != nil {
		return c, Invalid("that is not a checkpoint; give all that `patchbay audit checkpoint` printed, with its signature")
	}
	err = json.Unmarshal([]byte(opened.Text), &c)
	return c, err
}

// timeOf is the reverse of db.Micros.
func timeOf(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	// A forged time must still be one that JSON can hold.
	const year9999 = 253_370_764_800_000_000
	return time.UnixMicro(min(max(micros, 1), year9999)).UTC()
}
