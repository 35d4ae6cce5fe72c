package delivery

import (
	"bytes"
	"context"
	"slices"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/gateway/ocsf"
	"github.com/patchbay-mcp/patchbay/gateway/outbound"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
)

// webhook posts a batch as a JSON array, with the headers of Standard Webhooks.
type webhook struct {
	poster
	secret crypto.Secret
}

func (w *webhook) send(ctx context.Context, events []ocsf.Event) error {
	body := slices.Concat([]byte("["), bytes.Join(xslices.Map(events, ocsf.Event.JSON), []byte(",")), []byte("]"))
	// A receiver may drop a message whose id it has seen, so only the same events have the same id.
	id := events[0].Metadata.UID + "-" + events[len(events)-1].Metadata.UID
	_, err := w.post(ctx, body, outbound.WebhookHeaders(w.secret, id, body))
	return err
}
