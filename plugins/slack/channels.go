package slack

import (
	"context"
	"strings"

	"github.com/slack-go/slack"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type channel struct {
	ID       string `json:"id"`
	Name     string `json:"name,omitzero"`
	With     string `json:"with_user,omitzero"`
	Topic    string `json:"topic,omitzero"`
	Purpose  string `json:"purpose,omitzero"`
	Canvas   string `json:"canvas,omitzero"`
	Size     int    `json:"member_count,omitzero"`
	Joined   bool   `json:"joined,omitzero"`
	Private  bool   `json:"private,omitzero"`
	Archived bool   `json:"archived,omitzero"`
}

func channelOf(ch *slack.Channel) channel {
	var canvas string
	if ch.Properties != nil {
		canvas = ch.Properties.Canvas.FileId
	}
	return channel{ch.ID, ch.Name, ch.User, unescape(ch.Topic.Value), unescape(ch.Purpose.Value), canvas, ch.NumMembers, ch.IsMember, ch.IsPrivate, ch.IsArchived}
}

func channelResult(ch *slack.Channel, err error) (sdk.Result, error) {
	if err != nil {
		return sdk.Result{}, err
	}
	return sdk.JSON(channelOf(ch))
}

type channelQuery struct {
	Types    []string `json:"types" enum:"public_channel,private_channel,im,mpim" default:"[\"public_channel\",\"private_channel\"]" min:"1" doc:"im and mpim are direct conversations."`
	Mine     bool     `json:"mine,omitzero" doc:"Only those that you are in."`
	Archived bool     `json:"include_archived,omitzero" doc:"List archived ones too."`
	paging
}

func (c *connector) channelPage(ctx context.Context, in channelQuery) (page []slack.Channel, next string, err error) {
	if in.Mine {
		page, next, err = c.api.GetConversationsForUserContext(ctx, &slack.GetConversationsForUserParameters{
			Types: in.Types, ExcludeArchived: !in.Archived, Limit: in.Limit, Cursor: in.Cursor, TeamID: c.TeamID,
		})
		// Slack leaves the membership out of this list.
		for i := range page {
			page[i].IsMember = true
		}
		return page, next, err
	}
	return c.api.GetConversationsContext(ctx, &slack.GetConversationsParameters{
		Types: in.Types, ExcludeArchived: !in.Archived, Limit: in.Limit, Cursor: in.Cursor, TeamID: c.TeamID,
	})
}

func (c *connector) listChannels(ctx context.Context, in channelQuery) (sdk.Result, error) {
	page, next, err := c.channelPage(ctx, in)
	if err != nil {
		return sdk.Result{}, err
	}
	return sdk.JSON(struct {
		Channels []channel `json:"channels"`
		Next     string    `json:"next_cursor,omitzero"`
	}{kit.Each(page, func(ch slack.Channel) channel { return channelOf(&ch) }), next})
}

type channelDetail struct {
	channelRef
	Members bool `json:"members,omitzero" doc:"Add a page of its members."`
	paging
}

func (c *connector) getChannel(ctx context.Context, in channelDetail) (sdk.Result, error) {
	id, err := c.channel(ctx, in.Channel)
	if err != nil {
		return sdk.Result{}, err
	}
	ch, err := c.api.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: id, IncludeNumMembers: true})
	if err != nil || !in.Members {
		return channelResult(ch, err)
	}
	members, next, err := c.api.GetUsersInConversationContext(ctx, &slack.GetUsersInConversationParameters{ChannelID: id, Limit: in.Limit, Cursor: in.Cursor})
	if err != nil {
		return sdk.Result{}, err
	}
	return sdk.JSON(struct {
		channel
		Members []string `json:"members"`
		legend
		Next string `json:"next_cursor,omitzero"`
	}{channelOf(ch), members, c.legendOf(ctx, members), next})
}

type newChannel struct {
	Name    string `json:"name" doc:"Up to 80 lower-case letters, digits, hyphens and underscores."`
	Private bool   `json:"private,omitzero" doc:"Show it only to those invited."`
}

func (c *connector) createChannel(ctx context.Context, in newChannel) (sdk.Result, error) {
	return channelResult(c.api.CreateConversationContext(ctx, slack.CreateConversationParams{
		ChannelName: strings.TrimPrefix(in.Name, "#"), IsPrivate: in.Private, TeamID: c.TeamID,
	}))
}

func (c *connector) joinChannel(ctx context.Context, in channelRef) (sdk.Result, error) {
	id, err := c.channel(ctx, in.Channel)
	if err != nil {
		return sdk.Result{}, err
	}
	ch, _, _, err := c.api.JoinConversationContext(ctx, id)
	return channelResult(ch, err)
}

type group struct {
	Users []string `json:"users" min:"2" max:"8" doc:"The others, by name, email or ID."`
}

func (c *connector) openGroup(ctx context.Context, in group) (sdk.Result, error) {
	users, err := c.userIDs(ctx, in.Users...)
	if err != nil {
		return sdk.Result{}, err
	}
	opened, _, _, err := c.api.OpenConversationContext(ctx, &slack.OpenConversationParameters{Users: users})
	return channelResult(opened, err)
}

type invitation struct {
	channelRef
	Users []string `json:"users" min:"1" max:"100" doc:"Names, emails or IDs."`
}

func (c *connector) inviteToChannel(ctx context.Context, in invitation) (string, error) {
	id, err := c.channel(ctx, in.Channel)
	if err != nil {
		return "", err
	}
	users, err := c.userIDs(ctx, in.Users...)
	if err != nil {
		return "", err
	}
	_, err = c.api.InviteUsersToConversationContext(ctx, id, users...)
	if err != nil {
		return "", withRefusedUsers(err)
	}
	return "Invited " + strings.Join(users, ", ") + " to " + id + ".", nil
}

// withRefusedUsers says whom Slack refused. One is enough for it to invite nobody.
func withRefusedUsers(err error) error {
	var body struct {
		Errors []struct {
			User  string `json:"user"`
			Error string `json:"error"`
		} `json:"errors"`
	}
	failure := *rest.As(err)
	if failure.Reply == nil || failure.Reply.Decode(&body) != nil || len(body.Errors) == 0 {
		return err
	}
	var refused []string
	for _, e := range body.Errors {
		refused = append(refused, e.User+" "+e.Error)
	}
	failure.Detail = strings.Join(refused, ", ")
	failure.Remedy = "Nobody was invited: leave these out and try again"
	return &failure
}

type newTopic struct {
	channelRef
	Topic string `json:"topic" doc:"Plain text of up to 250 characters. Empty clears it."`
}

func (c *connector) setTopic(ctx context.Context, in newTopic) (sdk.Result, error) {
	id, err := c.channel(ctx, in.Channel)
	if err != nil {
		return sdk.Result{}, err
	}
	return channelResult(c.api.SetTopicOfConversationContext(ctx, id, escape(in.Topic)))
}

func (c *connector) archiveChannel(ctx context.Context, in channelRef) (string, error) {
	id, err := c.channel(ctx, in.Channel)
	if err != nil {
		return "", err
	}
	return "Archived " + id + ".", c.api.ArchiveConversationContext(ctx, id)
}
