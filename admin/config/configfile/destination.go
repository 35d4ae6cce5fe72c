package configfile

// Destination is a collector that gets audit records.
type Destination struct {
	Type     string             `json:"type,omitempty" doc:"otlp, syslog or webhook."`
	URL      URL                `json:"url,omitempty" doc:"For syslog, tls://host:port or tcp://host:port. The items of a list are joined."`
	Headers  map[string]*Secret `json:"headers,omitempty" fold:"true" doc:"Headers to send it."`
	Secret   *Secret            `json:"secret,omitempty" doc:"Signs a webhook's requests."`
	Backfill bool               `json:"backfill,omitempty" doc:"Turning it on sends the log from its oldest record."`
	ByOwner  bool               `json:"by_owner,omitempty" doc:"An owner gave the url. It opens no private address, whoever applies the file."`
}
