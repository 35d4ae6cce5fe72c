package outbound

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/egress"
)

// WebhookHeaders returns those that Standard Webhooks gives a JSON body. With no secret they have no signature.
func WebhookHeaders(secret crypto.Secret, id string, body []byte) http.Header {
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	headers := http.Header{"Content-Type": {"application/json"}, "Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}}
	if secret != "" {
		mac := hmac.New(sha256.New, signingKey(string(secret)))
		mac.Write([]byte(id + "." + timestamp + "."))
		mac.Write(body)
		headers.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	return headers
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

// NoRedirects is a client's CheckRedirect. A redirect can turn a POST into a GET of a sign-in page, or send its body to another host.
func NoRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Unanswered explains a request that got no whole answer from someone. The errors of net/http
// quote a malformed one, which may repeat a secret, so the text is cut where a quotation begins.
func Unanswered(who string, cause error) error {
	if egress.Unsent(cause) {
		return cause
	}
	text, _, _ := strings.Cut(cause.Error(), `"`)
	return errors.New(who + " did not answer: " + strings.TrimRight(text, ": "))
}
