package slack

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/slack-go/slack"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

// maxCanvas is the most characters of a canvas that are shown.
const maxCanvas = 100_000

type canvasRef struct {
	Canvas string `json:"canvas" doc:"The canvas's ID or link."`
}

func (c *connector) readCanvas(ctx context.Context, in canvasRef) (string, error) {
	text, err := c.api.GetCanvasContentContext(ctx, fileID(in.Canvas), slack.GetCanvasContentOptionContentType("markdown"))
	return kit.Clip(text, maxCanvas), err
}

func canvasContent(markdown string) (slack.DocumentContent, error) {
	if strings.TrimSpace(markdown) == "" {
		return slack.DocumentContent{}, errors.New("the text is empty: give the Markdown")
	}
	return slack.DocumentContent{Type: "markdown", Markdown: muteMentions(markdown)}, nil
}

type newCanvas struct {
	Title   string `json:"title" doc:"The title."`
	Text    string `json:"text" doc:"Markdown."`
	Channel string `json:"channel,omitzero" doc:"Makes it a tab of this channel. Otherwise only you see it."`
}

func (c *connector) createCanvas(ctx context.Context, in newCanvas) (sdk.Result, error) {
	content, err := canvasContent(in.Text)
	if err != nil {
		return sdk.Result{}, err
	}
	var channel string
	if in.Channel != "" {
		channel, err = c.channel(ctx, in.Channel)
		if err != nil {
			return sdk.Result{}, err
		}
	}
	id, err := c.api.CreateCanvasContext(ctx, in.Title, content, slack.CreateCanvasOptionChannelID(channel))
	return kit.Result(canvasRef{id}, err)
}

type canvasEdit struct {
	canvasRef
	Text    string `json:"text" doc:"Markdown."`
	Action  string `json:"action" default:"append" enum:"append,prepend,replace" doc:"Where the text goes."`
	Section string `json:"section,omitzero" doc:"Words from the one paragraph or heading to act on. By default the whole canvas."`
}

// editCanvas sends only the change, so that what others edit meanwhile stays.
func (c *connector) editCanvas(ctx context.Context, in canvasEdit) (string, error) {
	content, err := canvasContent(in.Text)
	if err != nil {
		return "", err
	}
	id := fileID(in.Canvas)
	change := slack.CanvasChange{DocumentContent: content}
	operations := map[string]string{"append": "insert_at_end", "prepend": "insert_at_start", "replace": "replace"}
	if in.Section != "" {
		operations = map[string]string{"append": "insert_after", "prepend": "insert_before", "replace": "replace"}
		change.SectionID, err = c.canvasSection(ctx, id, in.Section)
		if err != nil {
			return "", err
		}
	}
	change.Operation = operations[in.Action]
	return "Edited " + id + ".", c.api.EditCanvasContext(ctx, slack.EditCanvasParams{CanvasID: id, Changes: []slack.CanvasChange{change}})
}

func (c *connector) canvasSection(ctx context.Context, canvas, words string) (string, error) {
	found, err := c.api.LookupCanvasSectionsContext(ctx, slack.LookupCanvasSectionsParams{CanvasID: canvas, Criteria: slack.LookupCanvasSectionsCriteria{ContainsText: words}})
	if err != nil {
		return "", err
	}
	if len(found) != 1 {
		return "", fmt.Errorf("%d sections have the words %q: give words that exactly one has, as read_canvas shows them", len(found), kit.Clip(words, 100))
	}
	return found[0].ID, nil
}
