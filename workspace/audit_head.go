package workspace

import (
	"crypto/hmac"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

// allChains is the org of the head that counts the links of all chains. No organization can have that name.
const allChains = "*"

const headColumns = `org, since, links, end_position, end_records, end_stored_at, end_seal, ` +
	`pruned_position, pruned_records, pruned_stored_at, pruned_seal, pruned_through, pruned_at, broken_at, seal`

// chainMark is the place in a chain just after a link. The zero value is the chain's start.
type chainMark struct {
	position, records, storedAt int64
	seal                        []byte
}

// auditHead says where an organization's chain starts and ends, so that neither end can be cut off unseen.
type auditHead struct {
	org string
	// since is when the organization was made. Earlier records belong to one that had the same name.
	since int64
	// links counts all that the chain ever had.
	links int64
	// end is after the newest link, and pruned after the last that retention removed.
	end, pruned chainMark
	// prunedThrough is the time of the newest record that retention removed, and prunedAt is when it last removed any.
	prunedThrough, prunedAt int64
	// brokenAt is when the gateway found the head changed or gone and had to make it anew, or else 0.
	brokenAt int64
	seal     []byte
}

func (h *auditHead) columns() []any {
	return []any{
		&h.org, &h.since, &h.links, &h.end.position, &h.end.records, &h.end.storedAt, &h.end.seal,
		&h.pruned.position, &h.pruned.records, &h.pruned.storedAt, &h.pruned.seal, &h.prunedThrough, &h.prunedAt, &h.brokenAt, &h.seal,
	}
}

func (h *auditHead) isGenuine(key chainKey) bool { return hmac.Equal(h.seal, key.seal("head", h)) }

func auditHeads(t db.Tx, where string, args ...any) ([]auditHead, error) {
	return db.All(t, (*auditHead).columns, `SELECT `+headColumns+` FROM audit_heads WHERE `+where, args...)
}

// headOf returns an organization's head as it is stored, or one with no seal if there is none.
func headOf(t db.Tx, org string) (auditHead, error) {
	heads, err := auditHeads(t, `org = $1`, org)
	if err != nil || len(heads) == 0 {
		return auditHead{org: org}, err
	}
	return heads[0], nil
}

// saveHeads seals and stores heads.
func saveHeads(t db.Tx, key chainKey, heads ...*auditHead) error {
	rows := make([][]any, len(heads))
	for i, head := range heads {
		// A nil slice would be stored as NULL.
		head.end.seal = append([]byte{}, head.end.seal...)
		head.pruned.seal = append([]byte{}, head.pruned.seal...)
		head.seal = key.seal("head", head)
		rows[i] = head.columns()
	}
	return t.ExecAll(db.Upsert("audit_heads", headColumns), rows)
}
