package ocsf

import (
	"time"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// OfTest returns an event that only shows whether a destination works.
func OfTest(d workspace.Destination) Event {
	return notice(d.Org.Name, "test", "test of the destination "+d.Name)
}

// OfCheckpoint returns an event that puts a checkpoint in a collector's keeping.
func OfCheckpoint(c workspace.OrgCheckpoint) Event {
	e := notice(c.Org, "checkpoint", "signed checkpoint of the audit log")
	e.Unmapped.Checkpoint = c.Checkpoint
	e.Unmapped.PublicKey = c.PublicKey
	return e
}

// notice returns an event of the gateway's own, which is no record of the log.
func notice(org, operation, name string) Event {
	subject := workspace.AuditSubject{Org: org, Actor: "patchbay", Via: "delivery", Method: operation, Name: name, Outcome: workspace.OK}
	e := Of(workspace.AuditRecord{At: time.Now(), AuditSubject: subject})
	e.Metadata.UID = crypto.NewID(operation)
	e.ActivityName = "Other"
	return e
}
