// Package web is the connector that reads pages and files from the web.
//
// It does not use package rest, which is for one known service: its repeats
// and its errors about credentials and settings do not fit an address that a caller chose.
package web

import (
	"context"
	"net/http"

	"github.com/jellydator/ttlcache/v3"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
)

// maxFetches bounds the pages that are fetched at once, and so the memory.
const maxFetches = 8

type connector struct {
	// This name must not end in _url or _host, which would open private addresses.
	AllowedSites []string `json:"allowed_sites,omitzero" doc:"The only sites to fetch from, such as example.com or *.example.org. With none, any public site."`

	sites   sites
	client  *http.Client
	fetches chan struct{}
	// unfinished holds the pages for which a cursor was given out.
	unfinished *ttlcache.Cache[version, *page]
}

// Plugin defines the web connector.
func Plugin() *sdk.Plugin {
	return sdk.New("web", "Read web pages and documents as Markdown, and save them to Files.",
		sdk.UsesNetwork[connector](),
		sdk.UsesFiles[connector](),
		sdk.OnOpen((*connector).open),
		sdk.OnClose((*connector).close),

		sdk.ReadTool("fetch", "Read a URL: a page's main content as Markdown with links, a PDF or Office file, text or a picture. "+
			`Runs no scripts. Pages "all" adds a page's menus and footers.`, (*connector).fetch),
		sdk.WriteTool("save_file", "Download a URL, unchanged, to a new file of the workspace.", (*connector).saveFile),
	)
}

func (c *connector) open(context.Context) (err error) {
	c.sites, err = parseSites(c.AllowedSites)
	if err != nil {
		return err
	}
	// The client has no jar, so it sends no cookies.
	c.client = &http.Client{Transport: new(sdk.Transport), CheckRedirect: c.checkRedirect}
	c.fetches = make(chan struct{}, maxFetches)
	c.unfinished = newPageCache()
	go c.unfinished.Start()
	return nil
}

func (c *connector) close(context.Context) error {
	c.unfinished.Stop()
	return nil
}
