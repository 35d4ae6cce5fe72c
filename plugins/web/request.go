package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/egress"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

// maxURL is the longest address that is requested.
const maxURL = 8 << 10

// parseURL adds no scheme to a bare name, which the gateway's controls may not take for a link.
func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Scheme == "" {
		return nil, errors.New("url must be a whole address, such as https://example.com/page")
	}
	address.Fragment = ""
	return address, nil
}

// admit checks an address before each request. The transport then applies the gateway's address rules.
func (c *connector) admit(address *url.URL) error {
	switch {
	case address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "":
		return errors.New("only an address that starts with https:// or http:// and a site's name can be fetched")
	case address.User != nil:
		return errors.New("an address with a user name or password is not fetched, since this connector sends no credentials")
	case len(address.String()) > maxURL:
		return fmt.Errorf("the address is over the limit of %d bytes", maxURL)
	case !c.sites.allow(address):
		return fmt.Errorf("%q is not an allowed site: use one of %s, or have the owner add it to the setting allowed_sites",
			address.Host, strings.Join(c.AllowedSites, ", "))
	}
	address.RawQuery = escapeQuery(address.RawQuery)
	return nil
}

// escapeQuery escapes what a browser would. Package http sends a query as it is.
func escapeQuery(query string) string {
	var escaped strings.Builder
	for _, c := range []byte(query) {
		if c <= ' ' || c == '"' || c == '<' || c == '>' || c >= utf8.RuneSelf {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func (c *connector) checkRedirect(req *http.Request, via []*http.Request) error {
	if err := c.admit(req.URL); err != nil {
		return fmt.Errorf("%s redirected, but %w", via[len(via)-1].URL.Host, err)
	}
	req.Header.Del("Referer")
	return egress.CheckRedirect(req, via)
}

// get returns a successful reply, whose body fails past limit bytes. They are counted after decompression.
func (c *connector) get(ctx context.Context, address *url.URL, limit int64) (*http.Response, error) {
	if err := c.admit(address); err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Patchbay)")
	req.Header.Set("Accept", "text/html, application/xhtml+xml, */*;q=0.8")
	// Some servers label an archive's own compression as the reply's, and it must stay.
	isArchive := strings.HasSuffix(address.Path, ".gz") || strings.HasSuffix(address.Path, ".tgz")
	if isArchive {
		req.Header.Set("Accept-Encoding", "identity")
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return nil, fmt.Errorf("could not fetch from %s: %w", address.Host, sdk.WithoutURL(err))
	}

	body := &cappedBody{http.MaxBytesReader(nil, resp.Body, limit), resp.Request.URL.Host}
	encoding := strings.ToLower(resp.Header.Get("Content-Encoding"))
	switch {
	case resp.StatusCode >= 300 || resp.StatusCode == http.StatusPartialContent:
		err = refusal(resp)
	case resp.ContentLength > limit:
		err = body.tooLarge(limit)
	case !isArchive && (encoding == "br" || encoding == "zstd" || encoding == "deflate"):
		err = fmt.Errorf("%s sent a reply compressed as %s, which was not asked for and cannot be read", body.host, encoding)
	}
	if err != nil {
		resp.Body.Close()
		return nil, err
	}
	resp.Body = body
	return resp, nil
}

// refusal quotes nothing that the site wrote.
func refusal(resp *http.Response) error {
	remedy := "check the address"
	switch status := resp.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		remedy = "the site wants a sign-in or a browser, and this connector sends no credentials or cookies"
	case status == http.StatusTooManyRequests, status >= 500:
		remedy = "try again later"
	}
	return fmt.Errorf("%s answered HTTP %d %s: %s", resp.Request.URL.Host, resp.StatusCode, http.StatusText(resp.StatusCode), remedy)
}

// cappedBody words the failures of a body that has a limit.
type cappedBody struct {
	io.ReadCloser
	host string
}

func (b *cappedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if exceeded, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return n, b.tooLarge(exceeded.Limit)
	}
	if err != nil && err != io.EOF {
		return n, fmt.Errorf("the reply from %s broke off: %w", b.host, err)
	}
	return n, err
}

func (b *cappedBody) tooLarge(limit int64) error {
	err := fmt.Errorf("the file from %s is over the limit of %d MiB", b.host, limit>>20)
	if limit < maxSaved {
		return fmt.Errorf("%w: save_file takes up to %d MiB", err, maxSaved>>20)
	}
	return err
}

// fileName is what the site calls the file, less any folder. It may be empty.
func fileName(resp *http.Response) string {
	_, parameters, _ := mime.ParseMediaType(resp.Header.Get("Content-Disposition"))
	for _, name := range []string{parameters["filename"], resp.Request.URL.Path} {
		_, name = path.Split(strings.ReplaceAll(name, `\`, "/"))
		name = strings.TrimLeft(name, ".")
		if name != "" {
			return reply.Prefix(name, 200)
		}
	}
	return ""
}
