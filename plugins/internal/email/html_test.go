package email

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func FuzzHTML(f *testing.F) {
	f.Add(`<p a="b>c">é &amp; <a href="https://example.com">x</a><!-- <style>`)
	f.Fuzz(func(t *testing.T, page string) {
		text := HTMLText(page)
		assert.LessOrEqual(t, len(text), 3*len(page))
		assert.True(t, !utf8.ValidString(page) || utf8.ValidString(text))
	})
}

// BenchmarkUnclosedTags shows that a hostile mail costs no more than its length.
func BenchmarkUnclosedTags(b *testing.B) {
	page := ""
	for len(page) < 500_000 {
		page += page + `<a href="http://x" '<li "<p '`
	}
	b.SetBytes(int64(len(page)))
	for b.Loop() {
		HTMLText(page)
	}
}
