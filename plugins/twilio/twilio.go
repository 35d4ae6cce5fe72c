// Package twilio is the connector for SMS, WhatsApp and voice calls through Twilio.
package twilio

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	api "github.com/twilio/twilio-go/rest/api/v2010"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type connector struct {
	Account      string `json:"account_sid" doc:"The account's SID, which starts with AC."`
	Token        string `json:"token" secret:"true" doc:"The API key's secret, or without api_key_sid the account's auth token."`
	Key          string `json:"api_key_sid,omitzero" doc:"An API key's SID, which starts with SK."`
	From         string `json:"from,omitzero" doc:"The default sender of SMS and calls, such as +14155550100."`
	WhatsAppFrom string `json:"whatsapp_from,omitzero" doc:"The default sender on WhatsApp."`
	Service      string `json:"messaging_service_sid,omitzero" doc:"The default messaging service, which starts with MG. Scheduling needs one."`
	BaseURL      string `json:"base_url" default:"https://api.twilio.com" doc:"The API's address, for another region or a proxy."`

	core, content, lookups *rest.Client
}

// Plugin defines the Twilio connector.
func Plugin() *sdk.Plugin {
	return sdk.New("twilio", "Send SMS and WhatsApp messages, make calls, look up numbers and read usage through Twilio.",
		sdk.OwnData[connector]("list_phone_numbers", "list_templates", "get_usage", "send_*", "make_call"),
		sdk.UsesNetwork[connector](),
		sdk.OnOpen((*connector).open),
		sdk.OnCheck((*connector).check),

		sdk.ReadTool("list_messages", "List sent and received messages, newest first. WhatsApp numbers start with whatsapp:.", (*connector).listMessages),
		sdk.ReadTool("get_message", "Get a message's whole text, its delivery status and why it failed.", (*connector).getMessage),
		sdk.ReadTool("list_calls", "List calls, newest first.", (*connector).listCalls),
		sdk.ReadTool("get_call", "Get a call's status, duration and price.", (*connector).getCall),
		sdk.ReadTool("list_recordings", "List recordings of calls.", (*connector).listRecordings),
		sdk.ReadTool("list_phone_numbers", "List the account's numbers, and what each can send.", (*connector).listNumbers),
		sdk.ReadTool("list_templates", "List message templates, with their variables and WhatsApp approval.", (*connector).listTemplates),
		sdk.ReadTool("get_usage", "Get the balance, and usage by category. Categories overlap: totalprice is the total.", (*connector).getUsage),
		sdk.ReadTool("lookup_number", "Check a phone number and get its international form. Free.", (*connector).lookup),

		sdk.WriteTool("buy_number_details", "Look up a phone number's carrier, line type, owner or risk. Costs money.", (*connector).lookupDetails),
		sdk.WriteTool("send_sms", "Send or schedule an SMS or MMS. Costs money.", (*connector).sendSMS),
		sdk.WriteTool("send_whatsapp", "Send or schedule a WhatsApp message. Over 24 hours after the person's last one, only a template arrives. Costs money.", (*connector).sendWhatsApp),
		sdk.WriteTool("make_call", "Call someone and speak text, play audio or run TwiML. Costs money.", (*connector).makeCall),

		sdk.DestructiveTool("end_call", "Hang up a call, answered or not.", (*connector).endCall),
		sdk.DestructiveTool("cancel_message", "Cancel a scheduled message.", (*connector).cancelMessage),
		sdk.DestructiveTool("delete_message", "Delete a message from Twilio's log. The recipient keeps it.", (*connector).deleteMessage),
	)
}

func (c *connector) open(context.Context) error {
	for _, setting := range []*string{&c.Account, &c.Token, &c.Key, &c.Service} {
		*setting = strings.TrimSpace(*setting)
	}
	// The value is not quoted, since it may be a secret in the wrong place.
	wrong := func(name, prefix string) error {
		return fmt.Errorf("setting %q must be %s and 32 hexadecimal digits: copy it from Twilio's console", name, prefix)
	}
	switch {
	case !isSID(c.Account, "AC"):
		return wrong("account_sid", "AC")
	case c.Key != "" && !isSID(c.Key, "SK"):
		return wrong("api_key_sid", "SK")
	case c.Service != "" && !isSID(c.Service, "MG"):
		return wrong("messaging_service_sid", "MG")
	}
	var err error
	c.core, err = c.newClient("api")
	if err != nil {
		return err
	}
	c.content, err = c.newClient("content")
	if err != nil {
		return err
	}
	c.lookups, err = c.newClient("lookups")
	return err
}

func (c *connector) newClient(product string) (*rest.Client, error) {
	return rest.New(rest.Service{Name: "Twilio", BaseURL: productURL(c.BaseURL, product), Authorize: rest.Basic(cmp.Or(c.Key, c.Account), c.Token), Explain: explain})
}

// productURL is where a product is served: Twilio has a host for each, and any other address serves all.
func productURL(base, product string) string {
	base = strings.TrimRight(strings.TrimSpace(base), "/")
	if domain, ok := strings.CutPrefix(strings.ToLower(base), "https://api."); ok && strings.HasSuffix("."+domain, ".twilio.com") && !strings.Contains(domain, "/") {
		return "https://" + product + "." + domain
	}
	return base
}

// check lists messages, since only a main API key may read the account itself.
func (c *connector) check(ctx context.Context) error {
	_, err := c.api(ctx).PageMessage(&api.ListMessageParams{PageSize: new(1)}, "", "")
	return err
}
