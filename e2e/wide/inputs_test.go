package wide

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const section = "## Week {i}\n\nSales are **up** in Köln, and \"the team\" 🎉 is <well> & rested. Шлюз запускает *процесс*; see [the plan](https://example.com/a?b={i}).\n\n" +
	"- `C:\\temp\\{i}` is full\n- Ελέγξτε το\n\n| Region | Sum |\n|---|---|\n| North | 1,024 |\n\n"

// repeat joins n copies, in which {i} counts from 1.
func repeat(n int, pattern, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(pattern, "{i}", fmt.Sprint(i+1))
	}
	return strings.Join(parts, separator)
}

// prose is Markdown in several scripts, which JSON has to escape.
func prose(kib int) string { return repeat(kib<<10/len(section), section, "") + "The end." }

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return string(quoted)
}

// escaped spells some letters as \uXXXX, as Python's clients do.
func escaped(text string) string {
	return strings.NewReplacer("ö", `\u00f6`, "🎉", `\ud83c\udf89`, "с", `\u0441`, "<", `\u003c`).Replace(quote(text))
}

func noise(kib int) []byte {
	data := make([]byte, kib<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// These are members of a tool's result.

func text(kib int) string {
	return `"content":[{"type":"text","text":` + escaped(prose(kib)) + `}]`
}

func image(kib int) string {
	return `"content":[{"type":"image","mimeType":"image/png","data":"` + base64.StdEncoding.EncodeToString(noise(kib)) + `"}]`
}

// deep has trees of 100 levels, and about 2 KiB each.
func deep(kib int) string {
	tree := strings.Repeat(`{"id":9007199254740993,"n":"é\n","k":[`, 50) + "{i}.5" + strings.Repeat("]}", 50)
	return `"content":[],"structuredContent":{"trees":[` + repeat(kib/2, tree, ",") + `]}`
}

func records(n int) string {
	return "[" + repeat(n, `{"id":{i},"name":"Zoë \"{i}\"","tags":["a","б"],"price":{i}.05,"owner":{"id":9007199254740993}}`, ",") + "]"
}
