package untrusted

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// value is something in a call's arguments that outside content could have supplied: an address, or else some words.
type value struct {
	argument string
	address  address
	words    string
	// isWhole says that it is all of its argument's text.
	isWhole bool
	// onlyIfOpened marks a text that starts as a link and goes on. To a tool that acts, it is as a rule a message.
	onlyIfOpened bool
	// written is the text as the caller wrote it.
	written string
}

// key is what two values are compared by.
func (v value) key() string {
	if v.address.kind != 0 {
		return v.address.text
	}
	return v.words
}

const (
	// identifiers end the names of arguments in which a number picks something out. Other numbers are amounts.
	identifiers vocabulary = " id ids number numbers key account "
	// writing names the arguments that a model words itself, and in which a few words prove nothing.
	writing vocabulary = " body text content message subject title description comment summary note notes markdown "
	// fewWords is how many words of a model's own writing may stand in outside content by chance.
	fewWords = 3
)

// valuesOf returns the values in a call's arguments, each once.
func valuesOf(arguments jsontext.Value) (values []value) {
	type identity struct {
		key          string
		onlyIfOpened bool
	}
	places := map[identity]int{}
	add := func(v value) {
		id := identity{v.key(), v.onlyIfOpened}
		i, seen := places[id]
		switch {
		case id.key == "":
		case !seen:
			places[id] = len(values)
			values = append(values, v)
		case v.isWhole && !values[i].isWhole: // A link that one argument mentions may be opened by another.
			values[i] = v
		}
	}
	walk(arguments, "", 0, func(l leaf) {
		whole, isAddress := wholeAddress(l.text)
		isAddress = isAddress && !l.isNumber
		if isAddress {
			add(value{argument: l.name, address: whole, isWhole: true, written: l.text})
		}
		for _, a := range embeddedEmails(l.text) {
			add(value{argument: l.name, address: a, written: a.text})
		}
		if isAddress {
			return
		}
		for _, a := range addressesIn(l.text) {
			add(value{argument: l.name, address: a, written: a.text})
		}
		if opened, ok := asOpened(l.text); ok {
			add(value{argument: l.name, address: opened, isWhole: true, onlyIfOpened: true, written: l.text})
		}
		if words := wordsOf(l.text); tellsSomething(l, words) {
			add(value{argument: l.name, words: words, isWhole: true, written: l.text})
		}
	})
	return values
}

// tellsSomething reports whether it would mean anything to find a leaf's words in outside content.
func tellsSomething(l leaf, words string) bool {
	if l.isName || isDate(l.text) {
		return false
	}
	if l.isNumber {
		return identifiers.hasWordOf(l.name)
	}
	name := nameWords(l.name)
	isWriting := len(name) > 0 && writing.has(name[len(name)-1])
	return !isWriting || countWords(words) > fewWords
}

// isDate reports whether a text is a date, with or without a time.
func isDate(text string) bool {
	if len(text) < len(time.DateOnly) || strings.Trim(text[len(time.DateOnly):], "0123456789TZ:+-. ") != "" {
		return false
	}
	_, err := time.Parse(time.DateOnly, text[:len(time.DateOnly)])
	return err == nil
}
