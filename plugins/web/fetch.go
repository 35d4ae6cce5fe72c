package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/jellydator/ttlcache/v3"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
)

const (
	maxFetched = 32 << 20
	fetchTime  = 30 * time.Second
	// A page is kept for its cursor until it has gone unread for keepTime, or others need the room.
	keepTime = 5 * time.Minute
	maxKept  = 64 << 20
)

type fetchInput struct {
	URL string `json:"url" doc:"The address, with https:// or http://."`
	document.Selection
	Raw bool `json:"raw,omitzero" doc:"Return HTML as it is written."`
}

// page is a reply that was read to its end.
type page struct {
	// url is the address after any redirects.
	url             string
	name, mediaType string
	content         []byte
	checksum        uint32
}

// version is a page as it was at one time, by the address that was asked for.
type version struct {
	url      string
	checksum uint32
}

// position is what a cursor holds. An offset fits only the text that it was made for.
type position struct {
	Checksum uint32 `json:"s"`
	Raw      bool   `json:"r,omitzero"`
	// Cursor is the document's own.
	Cursor string `json:"c"`
}

func newPageCache() *ttlcache.Cache[version, *page] {
	cost := func(item ttlcache.CostItem[version, *page]) uint64 { return uint64(cap(item.Value.content)) }
	return ttlcache.New(ttlcache.WithTTL[version, *page](keepTime), ttlcache.WithMaxCost(maxKept, cost))
}

func (c *connector) fetch(ctx context.Context, in fetchInput) (sdk.Result, error) {
	address, err := parseURL(in.URL)
	if err != nil {
		return sdk.Result{}, err
	}
	at, err := kit.Position[position](in.Cursor)
	if err != nil {
		return sdk.Result{}, err
	}
	if in.Cursor == "" {
		at.Raw = in.Raw
	}
	select {
	case c.fetches <- struct{}{}:
		defer func() { <-c.fetches }()
	case <-ctx.Done():
		return sdk.Result{}, ctx.Err()
	}

	asked := address.String()
	var p *page
	if kept := c.unfinished.Get(version{asked, at.Checksum}); kept != nil && in.Cursor != "" {
		p = kept.Value()
	} else {
		p, err = c.download(ctx, address)
		if err != nil {
			return sdk.Result{}, err
		}
	}
	excerpt, err := p.read(ctx, document.Selection{Pages: in.Pages, Cursor: at.Cursor}, at.Raw)
	if errors.Is(err, document.ErrNotDocument) {
		return kit.Download{Body: io.NopCloser(bytes.NewReader(p.content))}.Show("use save_file")
	}
	if err != nil {
		return sdk.Result{}, err
	}

	if excerpt.NextCursor != "" {
		c.unfinished.Set(version{asked, p.checksum}, p, ttlcache.DefaultTTL)
		next := kit.Cursor(position{p.checksum, at.Raw, excerpt.NextCursor})
		for i, note := range excerpt.Notes {
			excerpt.Notes[i] = strings.ReplaceAll(note, excerpt.NextCursor, next)
		}
	}
	var notes []string
	if in.Cursor == "" && p.url != address.String() {
		notes = append(notes, fmt.Sprintf("Redirected to %q.", p.url))
	}
	if in.Cursor != "" && p.checksum != at.Checksum {
		notes = append(notes, "The page has changed since the cursor was made, so text may be skipped or repeated.")
	}
	excerpt.Notes = append(notes, excerpt.Notes...)
	return excerpt.Result(), nil
}

func (c *connector) download(ctx context.Context, address *url.URL) (*page, error) {
	ctx, cancel := withTimeLimit(ctx, fetchTime)
	defer cancel()
	resp, err := c.get(ctx, address, maxFetched)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	content, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	return &page{
		url: resp.Request.URL.String(), name: fileName(resp), mediaType: resp.Header.Get("Content-Type"),
		content: content, checksum: crc32.ChecksumIEEE(content),
	}, nil
}

func withTimeLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took more than the limit of %d seconds; try again later", limit/time.Second))
}

// read returns part of a document or a text, or else [document.ErrNotDocument].
func (p *page) read(ctx context.Context, selection document.Selection, raw bool) (document.Excerpt, error) {
	file := document.File{Name: p.name, MediaType: p.mediaType, URL: p.url, Data: bytes.NewReader(p.content), Size: int64(len(p.content))}
	if raw {
		excerpt, err := document.ReadSource(ctx, file, selection)
		if !errors.Is(err, document.ErrNotDocument) {
			return excerpt, err
		}
	}
	excerpt, err := document.Read(ctx, file, selection)
	if errors.Is(err, document.ErrNotDocument) {
		return document.ReadSource(ctx, file, selection)
	}
	return excerpt, err
}
