// Package masktest makes up results like those of real servers, for tests and benchmarks of masking.
package masktest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

var (
	names = strings.Fields("amara bjorn chen dalia emeka farah goran hana ivo jun kofi lena mateo noor olga priya")
	words = strings.Fields(`the a of to and in is it when after we this that with not on for build fails request timeout server client
		returns error page cache deploy upgrade version config retry queue slow missing header token login session database index
		migration release test flaky memory customer report should because only again still since expected actual steps 2 404 v1.8.3`)
)

// Sample is a tool's result that has something to mask.
type Sample struct {
	Name   string
	Result wire.Object
}

// Samples returns results of about so many bytes each.
func Samples(size int) []Sample {
	structured := func(value string) wire.Object { return wire.Object{{Name: "structuredContent", Value: []byte(value)}} }
	return []Sample{
		{"mail", wire.TextResult(Mail(size), false)},
		{"issues", structured(Issues(size))},
		{"issues as text", wire.TextResult(Issues(size), false)},
		{"customers", structured(Customers(size))},
		{"customers as text", wire.TextResult(Customers(size), false)},
	}
}

type generator struct{ *rand.Rand }

// newGenerator returns one that makes the same choices each time.
func newGenerator() generator { return generator{rand.New(rand.NewPCG(1, 2))} }

func (g generator) pick(from []string) string { return from[g.IntN(len(from))] }

func (g generator) sentence() string {
	sentence := make([]string, 4+g.IntN(10))
	for i := range sentence {
		sentence[i] = g.pick(words)
	}
	return strings.Join(sentence, " ")
}

func (g generator) time() string {
	return time.Unix(1.7e9+g.Int64N(1e8), 0).UTC().Format(time.RFC3339)
}

// card returns a number that passes the Luhn check.
func (g generator) card() string {
	digits := fmt.Sprintf("4%014d", g.Int64N(1e14))
	sum := 0
	for i, c := range digits {
		value := int(c-'0') * (2 - i%2)
		sum += value/10 + value%10
	}
	return fmt.Sprint(digits, (10-sum%10)%10)
}

// list returns a JSON array of at least so many bytes.
func list(size int, item func(g generator, n int) string) string {
	g := newGenerator()
	var text strings.Builder
	for n := 1; text.Len() < size; n++ {
		text.WriteString("," + item(g, n))
	}
	return "[" + text.String()[1:] + "]"
}

// Mail returns prose: messages that each have two email addresses, a link and a phone number.
func Mail(size int) string {
	g := newGenerator()
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "From: %s@example.com\nTo: %s@example.org\nDate: %s\nSubject: %s\n\n", g.pick(names), g.pick(names), g.time(), g.sentence())
		for range 2 + g.IntN(4) {
			fmt.Fprintf(&text, "%s, %s. %s: \"%s\".\n\n", g.sentence(), g.sentence(), g.sentence(), g.sentence())
		}
		fmt.Fprintf(&text, "See https://wiki.example.com/pages/%d, or call (415) 555-%04d.\n\n", g.IntN(1e6), g.IntN(1e4))
	}
	return text.String()
}

// Issues returns the JSON of an issue tracker: ids, URLs, times, hashes and prose, with one email address in each issue.
func Issues(size int) string {
	return list(size, func(g generator, n int) string {
		name := g.pick(names)
		return fmt.Sprintf(`{"id":%d,"key":"WEB-%d","url":"https://tracker.example.com/acme/web/issues/%[2]d","title":%q,"state":"open","locked":false,`+
			`"author":{"id":%d,"login":%q,"email":"%[5]s@example.com","avatar_url":"https://avatars.example.com/u/%[4]d?v=4"},`+
			`"labels":[%[6]q,%q],"comments":%d,"created_at":%q,"updated_at":%q,"commit":"%016x%016x%08x","body":%q}`,
			2e9+g.Int64N(1e9), n, g.sentence(), g.IntN(1e8), name, g.pick(words), g.pick(words), g.IntN(40), g.time(), g.time(),
			g.Uint64(), g.Uint64(), g.Uint32(), g.sentence()+".\n\n"+g.sentence()+", "+g.sentence()+".\n- "+g.sentence())
	})
}

// Customers returns the rows of a table in which each row has an email address, a phone number and a card.
func Customers(size int) string {
	return list(size, func(g generator, n int) string {
		name := g.pick(names)
		return fmt.Sprintf(`{"id":%d,"name":%q,"email":"%[2]s%[1]d@example.com","phone":"+1 415 555 %04[3]d","card":%q,"balance":%.2f,"created_at":%q,"note":%q}`,
			n, name, g.IntN(1e4), g.card(), g.Float64()*1e4, g.time(), g.sentence())
	})
}
