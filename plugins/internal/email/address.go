package email

import (
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

// ErrNoRecipient refuses to send a mail that names nobody.
var ErrNoRecipient = errors.New("the mail has no recipient: give to, or in_reply_to")

// Recipients are the people that a mail goes to.
type Recipients struct{ To, Cc, Bcc []*mail.Address }

func parseRecipients(to, cc, bcc []string) (r Recipients, err error) {
	r.To, err = ParseAddresses(to...)
	if err != nil {
		return r, err
	}
	r.Cc, err = ParseAddresses(cc...)
	if err != nil {
		return r, err
	}
	r.Bcc, err = ParseAddresses(bcc...)
	return r, err
}

// Recipients reads those of a mail that is already written.
func (h Header) Recipients() (Recipients, error) {
	return parseRecipients([]string{h.Get("To")}, []string{h.Get("Cc")}, []string{h.Get("Bcc")})
}

// All returns every recipient's address.
func (r Recipients) All() []string { return Bare(slices.Concat(r.To, r.Cc, r.Bcc)) }

// Receipt echoes a mail's subject and recipients, which for a reply the caller did not choose.
type Receipt struct {
	Subject string   `json:"subject"`
	To      []string `json:"to,omitempty"`
	Cc      []string `json:"cc,omitempty"`
	Bcc     []string `json:"bcc,omitempty"`
}

// Receipt describes a mail to these recipients.
func (r Recipients) Receipt(subject string) Receipt {
	return Receipt{subject, Bare(r.To), Bare(r.Cc), Bare(r.Bcc)}
}

// Bare returns addresses without their names.
func Bare(addresses []*mail.Address) []string {
	return kit.Each(addresses, func(a *mail.Address) string { return a.Address })
}

// ParseAddresses takes lists such as `ada@example.com, "Hopper, Grace" <grace@example.com>`.
func ParseAddresses(lists ...string) (all []*mail.Address, err error) {
	parser := mail.AddressParser{WordDecoder: WordDecoder()}
	for _, list := range lists {
		if strings.TrimSpace(list) == "" {
			continue
		}
		found, err := parser.ParseList(withUTF8(list))
		if err != nil {
			return nil, fmt.Errorf(`%q is not a mail address: write it as ada@example.com or "Ada Lovelace" <ada@example.com>`, kit.Clip(list, 200))
		}
		all = append(all, found...)
	}
	return all, nil
}
