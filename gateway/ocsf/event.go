// Package ocsf writes audit records as events of the Open Cybersecurity Schema
// Framework, in its class API Activity.
package ocsf

import "time"

// Version is the release of the schema that the events follow.
const Version = "1.8.0"

// Event is an API Activity event, with the profile security_control.
type Event struct {
	// At is the record's exact time, for a protocol that has a place for it.
	At time.Time `json:"-"`

	Metadata Metadata `json:"metadata"`
	// Time is in milliseconds since 1970, and Duration in milliseconds.
	Time     int64  `json:"time"`
	Duration int64  `json:"duration"`
	Message  string `json:"message"`

	CategoryUID  int    `json:"category_uid"`
	CategoryName string `json:"category_name"`
	ClassUID     int    `json:"class_uid"`
	ClassName    string `json:"class_name"`
	ActivityID   int    `json:"activity_id"`
	ActivityName string `json:"activity_name"`
	TypeUID      int    `json:"type_uid"`

	SeverityID    int    `json:"severity_id"`
	Severity      string `json:"severity"`
	StatusID      int    `json:"status_id"`
	Status        string `json:"status"`
	StatusCode    string `json:"status_code"`
	StatusDetail  string `json:"status_detail,omitzero"`
	ActionID      int    `json:"action_id"`
	Action        string `json:"action"`
	DispositionID int    `json:"disposition_id"`
	Disposition   string `json:"disposition"`

	Actor       Actor      `json:"actor"`
	API         API        `json:"api"`
	Resources   []Resource `json:"resources,omitempty"`
	Source      Endpoint   `json:"src_endpoint"`
	Destination Endpoint   `json:"dst_endpoint,omitzero"`
	Unmapped    Unmapped   `json:"unmapped"`
}

// Metadata says which event this is, and what wrote it.
type Metadata struct {
	// UID is the record's id. An event that is delivered twice has the same one.
	UID       string   `json:"uid"`
	TenantUID string   `json:"tenant_uid,omitzero"`
	Version   string   `json:"version"`
	Profiles  []string `json:"profiles"`
	LogName   string   `json:"log_name"`
	Product   Product  `json:"product"`
}

// Product is the program that wrote an event.
type Product struct {
	Name    string `json:"name"`
	Vendor  string `json:"vendor_name"`
	Version string `json:"version"`
}

// Actor is who made a call or a change.
type Actor struct {
	User User `json:"user"`
	// AppName is what a key is called.
	AppName string `json:"app_name,omitzero"`
}

// User is a key, a person, or a part of the gateway such as a schedule.
type User struct {
	UID   string `json:"uid,omitzero"`
	Name  string `json:"name"`
	Email string `json:"email_addr,omitzero"`
}

// API holds the method that was asked for.
type API struct {
	Operation string `json:"operation"`
}

// Resource is the tool, prompt or resource that was used, or the change that was made.
type Resource struct {
	Type string `json:"type"`
	Name string `json:"name"`
}

// Endpoint is the interface that a call came through, or the server that it went to.
type Endpoint struct {
	Service string `json:"svc_name"`
}

// Unmapped holds what the class has no attribute for, under the record's own names.
type Unmapped struct {
	Workspace string `json:"workspace,omitzero"`
	// At is the time to the microsecond.
	At       string `json:"at"`
	Micros   int64  `json:"duration_us"`
	BytesIn  int    `json:"bytes_in"`
	BytesOut int    `json:"bytes_out"`

	// Only the event of a checkpoint has these.
	Checkpoint string `json:"checkpoint,omitzero"`
	PublicKey  string `json:"public_key,omitzero"`
}
