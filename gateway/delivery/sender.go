package delivery

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/patchbay-mcp/patchbay/gateway/ocsf"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// sendTimeout is how long a collector has to take one batch.
const sendTimeout = 30 * time.Second

// sender speaks to one collector.
type sender interface {
	// send returns nil only if the collector has taken every event. Its error holds no secret, and no text of the collector's.
	send(ctx context.Context, events []ocsf.Event) error
}

// errTooLarge means that the collector may take the same events in smaller batches.
var errTooLarge = errors.New("the collector answered HTTP 413 Request Entity Too Large; raise its limit on the size of a request")

// send sends one batch of events to a collector.
func (d *Deliverer) send(ctx context.Context, collector workspace.Collector, events []ocsf.Event) error {
	s, err := d.senderFor(collector)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err = s.send(ctx, events)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the collector did not finish taking the records within %v", sendTimeout)
	}
	return err
}

func (d *Deliverer) senderFor(collector workspace.Collector) (sender, error) {
	endpoint, err := collector.Endpoint()
	if err != nil {
		return nil, err
	}
	var trusted []string
	if collector.Trusted {
		trusted = []string{collector.Origin()}
	}
	switch collector.Type {
	case workspace.ToSyslog:
		return &syslog{endpoint: endpoint, policy: d.network.Policy().Trusting(trusted...), host: d.host()}, nil
	case workspace.ToOTLP:
		return &otlp{poster: newPoster(endpoint, collector.Headers, d.network.Transport(trusted...)), host: d.host()}, nil
	default:
		return &webhook{poster: newPoster(endpoint, collector.Headers, d.network.Transport(trusted...)), secret: collector.Secret}, nil
	}
}

// host tells a collector which gateway the events come from. The machine's own name is not an organization's to know.
func (d *Deliverer) host() string {
	public, err := url.Parse(d.publicURL())
	if err != nil {
		return ""
	}
	return public.Hostname()
}
