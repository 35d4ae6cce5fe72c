package notiontest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

// block is a paragraph or a file. The fake splits Markdown at blank lines, and parses no more.
type block struct {
	id, text string
	// kind and file are set for a file, whose text is its caption.
	kind string
	file *upload
}

func (p *page) markdown() string {
	return strings.Join(kit.Each(p.blocks, func(b block) string { return b.text }), "\n\n")
}

func (f *Fake) setMarkdown(p *page, markdown string) {
	p.blocks = nil
	for paragraph := range strings.SplitSeq(markdown, "\n\n") {
		if paragraph != "" {
			p.blocks = append(p.blocks, block{id: f.newID(), text: paragraph})
		}
	}
}

func (p *page) showMarkdown() object {
	return object{"object": "page_markdown", "id": p.id, "markdown": p.markdown(), "truncated": false, "unknown_block_ids": []string{}}
}

// editMarkdown inserts only at the end.
func (f *Fake) editMarkdown(r request) object {
	p := f.page(r.id)
	kind := at[string](r.body, "type")
	markdown := p.markdown()
	switch kind {
	case "insert_content":
		markdown += "\n\n" + at[string](r.body, kind, "content")
	case "replace_content":
		markdown = at[string](r.body, kind, "new_str")
	case "update_content":
		for _, edit := range at[[]any](r.body, kind, "content_updates") {
			old := at[string](edit, "old_str")
			if n := strings.Count(markdown, old); n == 0 || n > 1 && !at[bool](edit, "replace_all_matches") {
				refuse("Found %d matches for %q.", n, old)
			}
			markdown = strings.ReplaceAll(markdown, old, at[string](edit, "new_str"))
		}
	}
	f.setMarkdown(p, markdown)
	return p.showMarkdown()
}

func (p *page) showBlock(b block) object {
	kind := cmp.Or(b.kind, "paragraph")
	content := object{"rich_text": text(b.text), "color": "default", "icon": nil}
	if b.file != nil {
		content = b.file.hosted()
		content["caption"] = text(b.text)
	}
	if kind == "file" {
		content["name"] = b.file.name
	}
	return p.blockObject(b.id, kind, content)
}

func (p *page) blockObject(id, kind string, content object) object {
	return object{
		"object": "block", "id": id, "parent": object{"type": "page_id", "page_id": p.id}, "has_children": false, "in_trash": false,
		"created_time": stamp, "last_edited_time": stamp, "created_by": author(), "last_edited_by": author(),
		"type": kind, kind: content,
	}
}

func (f *Fake) getBlock(r request) object {
	for _, p := range f.pages {
		if sameID(p.id, r.id) {
			shown := p.blockObject(p.id, "child_page", object{"title": p.title()})
			shown["has_children"] = len(p.blocks) > 0
			return shown
		}
		if i := slices.IndexFunc(p.blocks, func(b block) bool { return sameID(b.id, r.id) }); i >= 0 {
			return p.showBlock(p.blocks[i])
		}
	}
	panic(missing("block", r.id))
}

func (f *Fake) listBlocks(r request) object {
	p := f.page(r.id)
	return r.list("block", kit.Each(p.blocks, p.showBlock))
}

func (f *Fake) deleteBlock(r request) object {
	for _, p := range f.pages {
		if i := slices.IndexFunc(p.blocks, func(b block) bool { return sameID(b.id, r.id) }); i >= 0 {
			deleted := p.showBlock(p.blocks[i])
			deleted["in_trash"] = true
			p.blocks = slices.Delete(p.blocks, i, i+1)
			return deleted
		}
	}
	panic(missing("block", r.id))
}

func (f *Fake) addComment(r request) object {
	parent := at[object](r.body, "parent")
	discussion := at[string](r.body, "discussion_id")
	if discussion != "" {
		first := find(f.comments, missing("discussion", discussion), func(c object) bool { return c["discussion_id"] == discussion })
		parent = at[object](first, "parent")
	} else if parent["type"] == "page_id" {
		parent, _ = f.parent(r.body)
	}
	comment := object{
		"object": "comment", "id": f.newID(), "parent": parent, "discussion_id": cmp.Or(discussion, f.newID()),
		"created_time": stamp, "last_edited_time": stamp, "created_by": author(), "rich_text": text(at[string](r.body, "markdown")),
		"display_name": object{"type": "integration", "resolved_name": "Patchbay"},
	}
	f.comments = append(f.comments, comment)
	return comment
}

func (f *Fake) listComments(r request) object {
	return r.list("comment", slices.DeleteFunc(slices.Clone(f.comments), func(c object) bool {
		return !sameID(at[string](c, "parent", at[string](c, "parent", "type")), r.FormValue("block_id"))
	}))
}
