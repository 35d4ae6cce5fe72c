package delivery

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/gateway/ocsf"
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
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	headers := http.Header{"Content-Type": {"application/json"}, "Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}}
	if w.secret != "" {
		mac := hmac.New(sha256.New, signingKey(string(w.secret)))
		mac.Write([]byte(id + "." + timestamp + "."))
		mac.Write(body)
		headers.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	_, err := w.post(ctx, body, headers)
	return err
}

// signingKey decodes a secret of the form whsec_BASE64. Any other is the key as it is.
func signingKey(secret string) []byte {
	encoded, isEncoded := strings.CutPrefix(secret, "whsec_")
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if !isEncoded || err != nil {
		return []byte(secret)
	}
	return key
}
