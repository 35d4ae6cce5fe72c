package budget

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/internal/xstrings"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/diskspace"
)

// lastResult is a store with room for one result. The real one is tested in its own package, and through the binary.
type lastResult struct {
	workspace.KeptResult
	refusal error
}

func (l *lastResult) Keep(_ context.Context, _ workspace.ResultReader, _ string, result workspace.KeptResult) error {
	l.KeptResult = result
	return l.refusal
}

func (l *lastResult) Text(_ context.Context, _ workspace.ResultReader, _ string, offset, count int) (string, int, error) {
	return xstrings.First(xstrings.From(l.KeptResult.Text, offset), count), utf8.RuneCountInString(l.KeptResult.Text), nil
}

func (l *lastResult) Data(context.Context, workspace.ResultReader, string) (string, error) {
	if l.KeptResult.Data == "" {
		return l.KeptResult.Text, nil
	}
	return l.KeptResult.Data, nil
}

func budgetOf(limit int) Budget { return Budget{Store: &lastResult{}, Limit: limit, Tool: ReadResult} }

func holding(text string, limit int) Budget {
	return Budget{Store: &lastResult{KeptResult: workspace.KeptResult{Text: text}}, Limit: limit, Tool: ReadResult}
}

func apply(t testing.TB, b Budget, result, schema string) gjson.Result {
	parsed, err := wire.ParseObject([]byte(result))
	require.NoError(t, err)
	var declared []byte
	if schema != "" {
		declared = []byte(schema)
	}
	cut := b.Apply(t.Context(), parsed, declared)
	if cut == nil {
		return gjson.Result{}
	}
	require.True(t, xstrings.Fits(readResult(cut.Result).text, b.Limit), "the text is over the budget")
	return gjson.ParseBytes(cut.Result.JSON())
}

func read(t testing.TB, b Budget, arguments string) gjson.Result {
	result, err := b.Read(t.Context(), []byte(`{"id":"res_1",`+arguments+`}`))
	require.NoError(t, err)
	require.True(t, xstrings.Fits(readResult(result).text, b.Limit), "the answer is over the budget")
	return gjson.ParseBytes(result.JSON())
}

func textResult(text string) string { return string(wire.TextResult(text, false).JSON()) }

func rows(count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(`{"id":%d,"name":"Zoë %[1]d","big":9007199254740993}`, i)
	}
	return fmt.Sprintf(`{"rows":[%s],"total":%d,"odd name":{"a.b":true}}`, strings.Join(items, ","), count)
}

func TestCharactersCountAndNotBytesOrMedia(t *testing.T) {
	b := budgetOf(1000)
	assert.False(t, apply(t, b, textResult(strings.Repeat("😀", 1000)), "").Exists())
	assert.False(t, apply(t, b, `{"content":[{"type":"text","text":"`+strings.Repeat(`\u00e9`, 1000)+`"}]}`, "").Exists())
	assert.False(t, apply(t, b, `{"content":[{"type":"image","data":"`+strings.Repeat("A", 5000)+`"}]}`, "").Exists())
	assert.True(t, apply(t, b, textResult(strings.Repeat("😀", 1001)), "").Exists())
}

func TestPagesJoinUpToTheWholeText(t *testing.T) {
	whole := strings.Repeat("Grüße, 世界 👩‍👩‍👧 \"quoted\"\n", 300)
	b := budgetOf(workspace.MinResultBudget)
	cut := apply(t, b, textResult(whole), "")
	joined, notice, _ := strings.Cut(cut.Get("content.0.text").Str, "\n\n[Cut: ")
	require.NotEmpty(t, joined)
	assert.Contains(t, notice, "Lines in all: 300.")
	nextOffset := regexp.MustCompile(`"offset":(\d+)`)
	for found := nextOffset.FindString(notice); found != ""; {
		page := read(t, b, found)
		joined += page.Get("content.0.text").Str
		found = nextOffset.FindString(page.Get("content.1.text").Str)
	}
	assert.Equal(t, whole, joined)
}

func TestWhatIsNotCutKeepsItsBytes(t *testing.T) {
	const (
		first   = `{"text":"caf\u00e9","type":"text","x":1.0}`
		picture = `{"type":"image","mimeType":"image/png","data":"AAAA"}`
		file    = `{"type":"resource","resource":{"uri":"a:1","blob":"AAAA"}}`
		link    = `{"type":"resource_link","uri":"a:3","name":"last"}`
	)
	long := `{"type":"resource","resource":{"uri":"a:2","text":"` + strings.Repeat("long ", 1000) + `"}}`
	b := budgetOf(1000)
	cut := apply(t, b, `{"content":[`+strings.Join([]string{first, long, picture, link, file}, ",")+`],"structuredContent":{"n":1.50},"isError":true,"_meta":{"k":1e3}}`, "")
	assert.Equal(t, []string{first, picture, file}, []string{cut.Get("content.0").Raw, cut.Get("content.2").Raw, cut.Get("content.3").Raw})
	assert.Regexp(t, `(?s)^long long .*\[Cut: `, cut.Get("content.1.text").Str)
	assert.Equal(t, `[{"n":1.50},true,1e3]`, cut.Get("[structuredContent,isError,_meta.k]").Raw)
	assert.Contains(t, read(t, b, `"search":"last"`).Get("content.0.text").Str, link)
}

func TestTheNoticeGivesTheShape(t *testing.T) {
	cut := apply(t, budgetOf(2000), textResult(rows(500)), "")
	assert.Contains(t, cut.Get("content.0.text").Str, `Shape: {rows: [500 × {id: number, name: string, big: number}], total: number, "odd name": {"a.b": boolean}}.`)
}

func TestStructuredContentWithNoSchemaGoes(t *testing.T) {
	b := budgetOf(1000)
	cut := apply(t, b, `{"content":[],"structuredContent":`+rows(500)+`}`, "")
	assert.False(t, cut.Get("structuredContent").Exists())
	assert.False(t, cut.Get("isError").Exists())
	assert.Regexp(t, `^\{"rows":\[\{"id":0,`, cut.Get("content.0.text").Str)
	assert.Equal(t, "500", read(t, b, `"path":"total"`).Get("content.0.text").Str)
}

func TestAShortTextWithLongDataPointsToThePath(t *testing.T) {
	b := budgetOf(workspace.MinResultBudget)
	cut := apply(t, b, `{"content":[{"type":"text","text":"Found 500."}],"structuredContent":`+rows(500)+`}`, `{"type":"object"}`)
	assert.Equal(t, "Found 500.", cut.Get("content.0.text").Str)
	assert.Contains(t, cut.Get("content.1.text").Str, `"path":"$"}`)
	assert.Contains(t, read(t, b, `"path":"$","search":"Zoë 499"`).Get("content.0.text").Str, `{"id":499,`)
}

func TestDataThatNoValidCutFitsIsMarkedAsFailed(t *testing.T) {
	cut := apply(t, budgetOf(workspace.MinResultBudget), `{"content":[],"structuredContent":`+rows(500)+`}`, `{"required":["rows"],"properties":{"rows":{"minItems":500}}}`)
	assert.False(t, cut.Get("structuredContent").Exists())
	assert.True(t, cut.Get("isError").Bool())
	assert.Contains(t, cut.Get("content.0.text").Str, "The call succeeded")
}

func TestAResultThatCannotBeKeptSaysSo(t *testing.T) {
	for refusal, want := range map[error]string{diskspace.ErrLow: "disk is too full", errors.New("down"): "could not store the rest"} {
		cut := apply(t, Budget{Store: &lastResult{refusal: refusal}, Limit: 1000, Tool: ReadResult}, textResult(rows(500)), "")
		assert.Contains(t, cut.Get("content.0.text").Str, want)
		assert.NotContains(t, cut.Raw, "res_")
	}
}

func TestPaths(t *testing.T) {
	b := holding(rows(20), 1000)
	for path, want := range map[string]string{
		"total":                  "20",
		"rows[3].name":           "Zoë 3",
		"$.rows[-1].id":          "19",
		".rows.3.big":            "9007199254740993",
		"/rows/4/id":             "4",
		"rows[2:5].id":           "[2,3,4]",
		"rows[-2:].name":         `["Zoë 18","Zoë 19"]`,
		"rows[:2].*":             `[0,"Zoë 0",9007199254740993,1,"Zoë 1",9007199254740993]`,
		`["odd name"]['a.b']`:    "true",
		"rows[].id":              "[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19]",
		"$['odd name'][*]":       "[true]",
		"rows[20]":               "The path finds nothing from its step 2 on. The value before that step is: [20 × {id: number, name: string, big: number}]",
		"rows[*].nope":           "The path finds nothing from its step 2 on. The value before that step is: [20 × {id: number, name: string, big: number}]",
		"total.more":             "The path finds nothing from its step 2 on. The value before that step is: number",
		strings.Repeat("a.", 40): "A path has at most 32 steps.",
	} {
		assert.Equal(t, want, read(t, b, `"path":`+strconv.Quote(path)).Get("content.0.text").Str, path)
	}
	assert.Equal(t, `{"rows"`, read(t, b, `"path":"$","limit":"7"`).Get("content.0.text").Str)
}

func TestMistakesAreExplained(t *testing.T) {
	for arguments, want := range map[string]string{
		`"path":"a"`:            "is not JSON",
		`"path":"rows[?(@.a)]"`: `cannot be read from "[?(@.a)]" on`,
		`"offset":-1`:           "not negative",
		`"limit":"many"`:        "whole number",
		`"offset":1e30`:         "there are 5 characters",
		`"page":2`:              `no argument "page"`,
		`"id":""`:               `needs the "id"`,
	} {
		answer := read(t, holding("prose", 1000), arguments)
		assert.True(t, answer.Get("isError").Bool(), arguments)
		assert.Contains(t, answer.Get("content.0.text").Str, want)
	}
}

func TestSearchFindsEverySpelling(t *testing.T) {
	b := holding("één\nÜBER ΟΔΟΣ\n"+`{"a":"\u00dcber \"x\" \ud83d\ude00"}`+"\nİ über", 1000)
	for wanted, want := range map[string]string{
		"über":  "4: ÜBER ΟΔΟΣ\n" + `14: {"a":"\u00dcber \"x\" \ud83d\ude00"}` + "\n51: İ über\n",
		"οδος":  "4: ÜBER ΟΔΟΣ\n",
		`"X" 😀`: `14: {"a":"\u00dcber \"x\" \ud83d\ude00"}` + "\n",
		".*":    "Nothing matches. The search is for the exact text, in any letter case.",
	} {
		listed, _, _ := strings.Cut(read(t, b, `"search":`+string(wire.Quote(wanted))).Get("content.0.text").Str, "[Each")
		assert.Equal(t, want, listed, wanted)
	}
}

func TestSearchGoesOnFromItsOffset(t *testing.T) {
	b := holding(rows(200), 1000)
	nextOffset := regexp.MustCompile(`Matches left: \d+\. For those, repeat with ("offset":\d+)`)
	var answers []string
	for next := []string{"", `"offset":0`}; next != nil; {
		answer := read(t, b, `"search":"ZOË",`+next[1]).Get("content.0.text").Str
		answers = append(answers, answer)
		next = nextOffset.FindStringSubmatch(answer)
	}
	listed := strings.Join(answers, "")
	assert.GreaterOrEqual(t, strings.Count(listed, "Zoë"), 200)
	assert.Contains(t, listed, `"Zoë 199"`)
}

func FuzzRead(f *testing.F) {
	f.Add(rows(30), "rows[2:-1].name", "zoë", 3)
	f.Add(`{"a":"\u00dc\ud83d"}`, `["a"]`, "ü", 0)
	f.Add("\xff\\u12\nİ", "", "\xff", 1)
	f.Fuzz(func(t *testing.T, text, path, wanted string, offset int) {
		arguments := fmt.Sprintf(`"path":%s,"search":%s,"offset":%d`, wire.Quote(path), wire.Quote(wanted), offset)
		assert.True(t, gjson.Valid(read(t, holding(text, workspace.MinResultBudget), arguments).Raw))
	})
}
