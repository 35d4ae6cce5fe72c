package googletest

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Doc is the content of the Google Doc Plan. Its second tab lies below its first.
type Doc struct {
	Revision int
	Tabs     [2]DocTab
}

// DocTab is a tab of a Doc. Each of its paragraphs ends with a line break.
type DocTab struct {
	ID, Title, Body, Footer string
	// Restyled is the text of the range that each change of style covered.
	Restyled []string
}

func units(text string) []uint16 { return utf16.Encode([]rune(text)) }

// paragraphs gives each word a run of its own, as if the style changed there.
func paragraphs(text string, index int) (elements []Object) {
	for line := range strings.Lines(text) {
		var runs []Object
		for word := range strings.SplitAfterSeq(line, " ") {
			runs = append(runs, Object{"textRun": Object{"content": word}})
		}
		end := index + len(units(line))
		elements = append(elements, Object{"startIndex": index, "endIndex": end, "paragraph": Object{"elements": runs}})
		index = end
	}
	return elements
}

func (t *DocTab) resource(children ...Object) Object {
	body := append([]Object{{"endIndex": 1, "sectionBreak": Object{}}}, paragraphs(t.Body, 1)...)
	return Object{
		"tabProperties": Object{"tabId": t.ID, "title": t.Title},
		"documentTab":   Object{"body": Object{"content": body}, "footers": Object{"kix.f": Object{"content": paragraphs(t.Footer, 0)}}},
		"childTabs":     children,
	}
}

// docRequest has the members of every kind of request that the fake applies.
type docRequest struct {
	Text, ReplaceText    string
	EndOfSegmentLocation struct{ TabID string }
	ContainsText         struct{ Text string }
	TabsCriteria         struct{ TabIDs []string }
	Range                struct {
		TabID                string
		StartIndex, EndIndex int
	}
}

// tab returns the first tab for an empty ID, as Docs does.
func (d *Doc) tab(id string) *DocTab {
	if id == d.Tabs[1].ID {
		return &d.Tabs[1]
	}
	return &d.Tabs[0]
}

func (d *Doc) apply(kind string, in docRequest) (reply Object) {
	switch kind {
	case "insertText":
		tab := d.tab(in.EndOfSegmentLocation.TabID)
		tab.Body = strings.TrimSuffix(tab.Body, "\n") + in.Text + "\n"
	case "replaceAllText":
		return Object{kind: Object{"occurrencesChanged": d.replace(in)}}
	default:
		tab := d.tab(in.Range.TabID)
		covered := units(tab.Body)[in.Range.StartIndex-1 : in.Range.EndIndex-1]
		tab.Restyled = append(tab.Restyled, string(utf16.Decode(covered)))
	}
	return Object{}
}

func (d *Doc) replace(in docRequest) (count int) {
	for i := range d.Tabs {
		tab := &d.Tabs[i]
		if ids := in.TabsCriteria.TabIDs; ids != nil && !slices.Contains(ids, tab.ID) {
			continue
		}
		for _, text := range []*string{&tab.Body, &tab.Footer} {
			count += strings.Count(*text, in.ContainsText.Text)
			*text = strings.ReplaceAll(*text, in.ContainsText.Text, in.ReplaceText)
		}
	}
	return count
}

func (f *Fake) serveDocs() {
	f.Doc.Tabs = [2]DocTab{
		{ID: "t.0", Title: "Goals", Body: "Launch 🚀 in March\nHire in March\n", Footer: "Draft\n"},
		{ID: "t.1", Title: "Minutes", Body: "\n"},
	}
	f.handle("GET /v1/documents/"+Plan, func(r request) any {
		doc := Object{"documentId": Plan, "revisionId": strconv.Itoa(f.Doc.Revision)}
		if r.query("includeTabsContent") == "true" {
			doc["tabs"] = []Object{f.Doc.Tabs[0].resource(f.Doc.Tabs[1].resource())}
		}
		return doc
	})
	f.handle("POST /v1/documents/"+Plan+":batchUpdate", func(r request) any {
		update := decode[struct {
			Requests     []map[string]docRequest
			WriteControl struct{ RequiredRevisionID string }
		}](r)
		if required := update.WriteControl.RequiredRevisionID; required != "" && required != strconv.Itoa(f.Doc.Revision) {
			return Error(http.StatusBadRequest, "badRequest", "The required revision ID does not match the latest revision.")
		}
		var replies []Object
		for _, step := range update.Requests {
			for kind, in := range step {
				replies = append(replies, f.Doc.apply(kind, in))
			}
		}
		f.Doc.Revision++
		return Object{"documentId": Plan, "replies": replies}
	})
}
