package workspace

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"strings"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/workspace/db"
)

const auditIDPrefix = "rec_"

// auditIDEncoding has the digits in their order, so that ids sort by time.
var auditIDEncoding = sync.OnceValue(func() *base32.Encoding {
	return base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)
})

// AuditJournal stands for one journal file, in which no two records have the same time.
type AuditJournal int64

// beforeChain is the journal of the rows that were stored before records had ids.
const beforeChain AuditJournal = 0

// AuditJournalNamed returns the number of the journal with a name. It has 56 bits, and is never 0.
func AuditJournalNamed(name string) AuditJournal { return journalFrom(sha256.Sum256([]byte(name))) }

func journalFrom(hash [sha256.Size]byte) AuditJournal {
	return AuditJournal(max(binary.BigEndian.Uint64(hash[:])>>8, 1))
}

// RecordAt returns the id of the journal's record of a time.
func (j AuditJournal) RecordAt(at time.Time) AuditID { return AuditID{at: db.Micros(at), journal: j} }

// AuditID names a record by its time and its journal, so that it costs nothing to make or to store. The zero value names none.
type AuditID struct {
	at      int64
	journal AuditJournal
}

// ParseAuditID reads what String returned.
func ParseAuditID(text string) (AuditID, error) {
	data, err := auditIDEncoding().DecodeString(strings.TrimPrefix(text, auditIDPrefix))
	if err == nil && len(data) == 15 {
		id := AuditID{at: int64(binary.BigEndian.Uint64(data)), journal: AuditJournal(binary.BigEndian.Uint64(data[7:]) << 8 >> 8)}
		if id.String() == text {
			return id, nil
		}
	}
	return AuditID{}, Invalid("%.40q is not the id of an audit record; `patchbay audit` shows their ids, which start with %s", text, auditIDPrefix)
}

func (id AuditID) String() string {
	var data [15]byte
	// The time overwrites the journal's top byte, which is empty.
	binary.BigEndian.PutUint64(data[7:], uint64(id.journal))
	binary.BigEndian.PutUint64(data[:], uint64(id.at))
	return auditIDPrefix + auditIDEncoding().EncodeToString(data[:])
}

// Time is when the record was made.
func (id AuditID) Time() time.Time { return time.UnixMicro(id.at).UTC() }

// compare orders ids by time, and those of one time by journal.
func (id AuditID) compare(other AuditID) int {
	return cmp.Or(cmp.Compare(id.at, other.at), cmp.Compare(id.journal, other.journal))
}

// IsZero reports whether the id names no record.
func (id AuditID) IsZero() bool { return id == AuditID{} }

// MarshalText implements encoding.TextMarshaler.
func (id AuditID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *AuditID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseAuditID(string(text))
	return err
}
