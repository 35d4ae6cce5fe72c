package ssh

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pkg/sftp"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/protocol"
	"github.com/patchbay-mcp/patchbay/plugins/internal/excerpt"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

// packet is the most that every SFTP server returns for one request.
const packet = 32 << 10

type listInput struct {
	Path   string `json:"path" default:"." doc:"The folder. A relative one starts at home."`
	Offset int    `json:"offset,omitzero" min:"0" doc:"How many entries to skip."`
	Limit  int    `json:"limit" default:"200" min:"1" max:"1000" doc:"The most entries to return."`
}

func (c *connector) listDirectory(ctx context.Context, in listInput) (sdk.Result, error) {
	return withSFTP(ctx, c, in.Path, func(client *sftp.Client, folder string) (sdk.Result, error) {
		if info, err := client.Stat(folder); err == nil && !info.IsDir() {
			return sdk.Result{}, errNotFolder
		}
		entries, err := client.ReadDirContext(ctx, folder)
		slices.SortFunc(entries, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
		var lines, notes []string
		entries = entries[min(in.Offset, len(entries)):]
		if len(entries) > in.Limit {
			notes = append(notes, fmt.Sprintf("There are %d more. Continue with offset %d.", len(entries)-in.Limit, in.Offset+in.Limit))
			entries = entries[:in.Limit]
		}
		for _, entry := range entries {
			name := reply.Printable(entry.Name())
			if entry.IsDir() {
				name += "/"
			}
			lines = append(lines, fmt.Sprintf("%s\t%d\t%s\t%s", entry.Mode(), entry.Size(), entry.ModTime().UTC().Format(time.RFC3339), name))
		}
		return reply.Answer(cmp.Or(strings.Join(lines, "\n"), "[No entries.]"), notes...), err
	})
}

type description struct {
	Type        string    `json:"type"`
	Size        int64     `json:"size"`
	Permissions string    `json:"permissions"`
	UID         uint32    `json:"uid"`
	GID         uint32    `json:"gid"`
	Modified    time.Time `json:"modified"`
	Target      string    `json:"target,omitzero"`
}

func (c *connector) stat(ctx context.Context, in located) (description, error) {
	return withSFTP(ctx, c, in.Path, func(client *sftp.Client, name string) (description, error) {
		info, err := client.Lstat(name)
		if err != nil {
			return description{}, err
		}
		raw := info.Sys().(*sftp.FileStat)
		d := description{"special", info.Size(), fmt.Sprintf("%04o", raw.Mode&0o7777), raw.UID, raw.GID, info.ModTime().UTC(), ""}
		switch info.Mode().Type() {
		case 0:
			d.Type = "file"
		case fs.ModeDir:
			d.Type = "folder"
		case fs.ModeSymlink:
			d.Type = "link"
			d.Target, err = client.ReadLink(name)
		}
		return d, err
	})
}

// openRegular looks first, because opening a pipe would wait for a writer.
func openRegular(client *sftp.Client, name string) (file *sftp.File, size int64, err error) {
	info, err := client.Stat(name)
	if err == nil {
		err = regular(info)
	}
	if err != nil {
		return nil, 0, err
	}
	file, err = client.Open(name)
	return file, info.Size(), err
}

type readInput struct {
	located
	excerpt.Range
}

func (c *connector) readFile(ctx context.Context, in readInput) (sdk.Result, error) {
	return withSFTP(ctx, c, in.Path, func(client *sftp.Client, name string) (sdk.Result, error) {
		file, size, err := openRegular(client, name)
		if err != nil {
			return sdk.Result{}, err
		}
		defer file.Close()
		uri := url.URL{Scheme: "sftp", Host: c.target.address, Path: name}
		return in.Read(ctx, excerpt.File{URI: uri.String(), Name: in.Path, Fetch: func(offset, length int64) ([]byte, int64, error) {
			// This reads one packet at a time. The library's parallel reads take a short answer for the end,
			// and files in /proc give short answers.
			data, err := io.ReadAll(bufio.NewReaderSize(onePacket{io.NewSectionReader(file, offset, length)}, packet))
			return data, size, err
		}})
	})
}

type onePacket struct{ io.Reader }

func (r onePacket) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), packet)]) }

type downloadInput struct {
	located
	Name string `json:"name,omitzero" doc:"Its name in the workspace, if not the same."`
}

func (c *connector) download(ctx context.Context, in downloadInput) (string, error) {
	return withSFTP(ctx, c, in.Path, func(client *sftp.Client, name string) (string, error) {
		file, size, err := openRegular(client, name)
		if err != nil {
			return "", err
		}
		defer file.Close()
		if size > protocol.MaxFileSize {
			return "", protocol.FileTooLarge(in.Path)
		}
		content, feed := io.Pipe()
		defer content.Close()
		go func() {
			_, err := file.WriteTo(feed)
			feed.CloseWithError(err)
		}()
		target := cmp.Or(in.Name, path.Base(name))
		stored, err := sdk.StoreFile(ctx, target, &withProgress{ctx: ctx, content: content, size: size}, false)
		return fmt.Sprintf("Saved %s in the workspace (%s)", stored.Name, reply.Count(int(stored.Size), "byte")), err
	})
}

// withProgress tells the caller how far a transfer is.
type withProgress struct {
	ctx              context.Context
	content          io.Reader
	size, done, told int64
}

func (r *withProgress) Read(p []byte) (int, error) {
	const step = 8 << 20
	n, err := r.content.Read(p)
	r.done += int64(n)
	if r.done >= r.told+step {
		r.told = r.done
		sdk.Progress(r.ctx, float64(r.done), float64(r.size), "")
	}
	return n, err
}
