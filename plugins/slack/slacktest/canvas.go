package slacktest

import (
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

type canvasContent struct {
	Markdown string `json:"markdown"`
}

// canvas answers the methods for canvases. A canvas is a list of paragraphs, each of which is its own id.
func (w *Workspace) canvas(method string, form url.Values) object {
	if method == "canvases.create" {
		id := w.newID("F")
		w.canvases[id] = strings.Split(decodeField[canvasContent](form, "document_content").Markdown, "\n\n")
		return object{"canvas_id": id}
	}
	id := form.Get("canvas_id")
	sections, exists := w.canvases[id]
	switch {
	case !exists:
		return failure("canvas_not_found")
	case method == "canvases.getContent":
		return object{"content": strings.Join(sections, "\n\n")}
	case method == "canvases.sections.lookup":
		found := []object{}
		for _, section := range sections {
			if strings.Contains(section, decodeField[map[string]string](form, "criteria")["contains_text"]) {
				found = append(found, object{"id": section})
			}
		}
		return object{"sections": found}
	}
	for _, change := range decodeField[[]canvasChange](form, "changes") {
		w.canvases[id] = change.apply(w.canvases[id])
	}
	return object{}
}

type canvasChange struct {
	Operation string        `json:"operation"`
	Section   string        `json:"section_id"`
	Content   canvasContent `json:"document_content"`
}

func (c canvasChange) apply(sections []string) []string {
	at := slices.Index(sections, c.Section)
	switch {
	case c.Operation == "replace" && at < 0:
		return []string{c.Content.Markdown}
	case c.Operation == "replace":
		return slices.Replace(sections, at, at+1, c.Content.Markdown)
	}
	places := map[string]int{"insert_at_start": 0, "insert_at_end": len(sections), "insert_before": at, "insert_after": at + 1}
	return slices.Insert(sections, places[c.Operation], c.Content.Markdown)
}

func decodeField[T any](form url.Values, name string) (value T) {
	if err := json.Unmarshal([]byte(form.Get(name)), &value); err != nil {
		panic(err)
	}
	return value
}
