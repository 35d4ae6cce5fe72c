package ocsf

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

func TestARefusedCall(t *testing.T) {
	at := time.UnixMicro(1_800_000_000_123_456)
	r := workspace.AuditRecord{ID: workspace.AuditJournal(1).RecordAt(at), At: at, Micros: 2500, BytesIn: 12, ActorName: "laptop"}
	r.AuditSubject = workspace.AuditSubject{
		Org: "acme", Workspace: "support", Actor: "key_1", Person: "pat@example.com", Via: "mcp",
		Method: wire.CallTool, Server: "slack", Name: "slack__post", Outcome: workspace.Denied, Reason: "rule channels",
	}
	assert.JSONEq(t, `{
		"metadata": {"uid": "`+r.ID.String()+`", "tenant_uid": "acme", "version": "1.8.0", "profiles": ["security_control"], "log_name": "audit",
			"product": {"name": "Patchbay", "vendor_name": "Patchbay", "version": "`+wire.Version()+`"}},
		"time": 1800000000123, "duration": 2, "message": "slack__post (denied)",
		"category_uid": 6, "category_name": "Application Activity", "class_uid": 6003, "class_name": "API Activity",
		"activity_id": 99, "activity_name": "Call", "type_uid": 600399, "severity_id": 2, "severity": "Low",
		"status_id": 2, "status": "Failure", "status_code": "denied", "status_detail": "rule channels",
		"action_id": 2, "action": "Denied", "disposition_id": 2, "disposition": "Blocked",
		"actor": {"user": {"uid": "key_1", "name": "pat@example.com", "email_addr": "pat@example.com"}, "app_name": "laptop"},
		"api": {"operation": "tools/call"}, "resources": [{"type": "tool", "name": "slack__post"}],
		"src_endpoint": {"svc_name": "mcp"}, "dst_endpoint": {"svc_name": "slack"},
		"unmapped": {"workspace": "support", "at": "2027-01-15T08:00:00.123456Z", "duration_us": 2500, "bytes_in": 12, "bytes_out": 0}
	}`, string(Of(r).JSON()))
}

// The schema wants a name for the user, the source and each resource, and takes only some addresses.
func TestASparseRecordStillFitsTheSchema(t *testing.T) {
	event := gjson.ParseBytes(Of(workspace.AuditRecord{}).JSON())
	assert.Equal(t, `["unknown","unknown"]`, event.Get("[actor.user.name,src_endpoint.svc_name,resources,dst_endpoint]").Raw)
	assert.Equal(t, User{Name: "root@localhost"}, Of(workspace.AuditRecord{AuditSubject: workspace.AuditSubject{Person: "root@localhost"}}).Actor.User)
}

func TestAChangeIsClassedByItsVerb(t *testing.T) {
	for name, want := range map[string]int{"create a key": 600301, "by a file: change grant a/b": 600303, "revoke a key": 600304, "sign in": 600399} {
		assert.Equal(t, want, Of(workspace.AuditRecord{AuditSubject: workspace.AuditSubject{Method: workspace.ChangeMethod, Name: name}}).TypeUID, name)
	}
}
