package mail

import (
	"errors"
	"fmt"
	"net/smtp"
	"net/textproto"
	"slices"
	"strings"
)

func (c smtpClient) signIn(e endpoint) error {
	offered, list := c.Extension("AUTH")
	if !offered {
		// A relay may know its clients by their addresses.
		return nil
	}
	mechanisms := strings.Fields(strings.ToUpper(list))
	var auth smtp.Auth
	switch {
	case slices.Contains(mechanisms, "PLAIN"):
		auth = &answers{mechanism: "PLAIN", first: []byte("\x00" + e.user + "\x00" + e.password)}
	case slices.Contains(mechanisms, "LOGIN"):
		auth = &answers{mechanism: "LOGIN", left: []string{e.user, e.password}}
	default:
		return signInError{fmt.Errorf("it takes no password, only %s", list)}
	}
	err := c.Auth(auth)
	if refusal, refused := errors.AsType[*textproto.Error](err); refused {
		return signInError{errors.New(wordsOf(refusal))}
	}
	return err
}

// answers is a way of signing in that gives fixed answers to the server's prompts.
type answers struct {
	mechanism string
	// first goes with the command, before any prompt.
	first []byte
	left  []string
}

func (a *answers) Start(*smtp.ServerInfo) (string, []byte, error) { return a.mechanism, a.first, nil }

func (a *answers) Next(_ []byte, more bool) ([]byte, error) {
	if !more {
		return nil, nil
	}
	if len(a.left) == 0 {
		return nil, signInError{errors.New("it asks for more than a name and a password")}
	}
	answer := a.left[0]
	a.left = a.left[1:]
	return []byte(answer), nil
}
