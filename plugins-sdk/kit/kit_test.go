package kit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

func TestCutsSaySo(t *testing.T) {
	assert.Equal(t, "né😀", kit.Clip("né😀", 3))
	assert.Equal(t, "né… [cut: 2 more characters]", kit.Clip("né😀x", 2))
}

func TestCollectSaysWhenItStopsEarly(t *testing.T) {
	threePages := func(at int) ([]int, int, error) { return []int{at}, (at + 1) % 3, nil }
	for limit, want := range map[int][]int{2: {0, 1}, 3: {0, 1, 2}, 4: {0, 1, 2}} {
		all, more, err := kit.Collect(limit, threePages)
		require.NoError(t, err)
		assert.Equal(t, want, all)
		assert.Equal(t, limit == 2, more)
	}
}

func TestCursors(t *testing.T) {
	type position struct{ Page, Skip int }
	got, err := kit.Position[position](kit.Cursor(position{2, 7}))
	require.NoError(t, err)
	assert.Equal(t, position{2, 7}, got)
	got, err = kit.Position[position]("")
	require.NoError(t, err)
	assert.Zero(t, got)
	for _, foreign := range []string{"page 2", kit.Cursor(5), kit.Cursor(map[string]int{"Other": 1})} {
		_, err = kit.Position[position](foreign)
		assert.ErrorContains(t, err, "not one that this tool gave")
	}
}

func TestPickNeverGuesses(t *testing.T) {
	fields := []kit.Names{{ID: "f1", Name: "Team"}, {ID: "f2", Name: "team"}, {ID: "f3", Name: "f1"}, {ID: "f4", Name: "Sprint", Other: []string{"Iteration"}}}
	pick := func(name string) (kit.Names, error) {
		return kit.Pick("field", name, fields, func(n kit.Names) kit.Names { return n })
	}
	for name, id := range map[string]string{"f1": "f1", "team": "f2", "SPRINT": "f4", "iteration": "f4"} {
		field, err := pick(name)
		require.NoError(t, err)
		assert.Equal(t, id, field.ID)
	}
	_, err := pick("TEAM")
	assert.EqualError(t, err, `more than one field is named "TEAM": give the ID of one of "Team" (f1), "team" (f2)`)
	_, err = pick("Sprnt")
	assert.ErrorContains(t, err, `no field is named "Sprnt": choose from "Sprint" (f4), "Team"`)
}

func TestTime(t *testing.T) {
	for _, c := range []struct{ zone, text, want string }{
		{"", "2026-07-01 09:30", "2026-07-01T09:30:00Z"},
		{"Europe/Berlin", " 2026-07-01t09:30:05.5 ", "2026-07-01T09:30:05+02:00"},
		{"Europe/Berlin", "2026-01-01", "2026-01-01T00:00:00+01:00"},
		{"Europe/Berlin", "2026-07-01T09:30-0500", "2026-07-01T09:30:00-05:00"},
		{"America/Santiago", "2026-09-06", "2026-09-06T01:00:00-03:00"},
		{"Europe/Berlin", "2026-03-29 02:30", "twice or never"},
		{"Europe/Berlin", "2026-10-25 02:30", "twice or never"},
		{"", "01/02/2026", "is not a time"},
		{"", "2026-02-30", "is not a time"},
	} {
		zone, err := kit.Zone(c.zone)
		require.NoError(t, err)
		if got, err := kit.Time(c.text, zone); err != nil {
			assert.ErrorContains(t, err, c.want)
		} else {
			assert.Equal(t, c.want, kit.Stamp(got))
		}
	}
	for _, name := range []string{"Local", "Berlin"} {
		_, err := kit.Zone(name)
		assert.ErrorContains(t, err, "is not a time zone")
	}
}

func TestShow(t *testing.T) {
	for file, want := range map[string]string{
		"\ufeffé":                    "é",
		"\xff\xfeh\x00i\x00":         "hi",
		"%PDF-1.7":                   "[The file is neither text nor a picture, and is not shown: save it.]",
		strings.Repeat("a", 5<<20+1): "[The file is over 5 MiB and is not shown: save it.]",
	} {
		content, err := kit.Show(strings.NewReader(file), "save it")
		require.NoError(t, err)
		assert.Equal(t, want, *content.Text)
	}
	picture, err := kit.Show(strings.NewReader("\x89PNG\r\n\x1a\n"), "")
	require.NoError(t, err)
	assert.Equal(t, "image/png", picture.MIMEType)
}

func TestADateCountsInFullAsAnEnd(t *testing.T) {
	berlin, err := kit.Zone("Europe/Berlin")
	require.NoError(t, err)
	for text, want := range map[string]string{" 2026-03-29 ": "2026-03-30T00:00:00+02:00", "2026-03-29 00:00": "2026-03-29T00:00:00+01:00"} {
		end, isDate, err := kit.End(text, berlin)
		require.NoError(t, err)
		assert.Equal(t, want, kit.Stamp(end))
		assert.Equal(t, !strings.Contains(text, ":"), isDate)
	}
}

func TestPlain(t *testing.T) {
	for value, want := range map[string]string{`"a\n"`: "a\n", "\"\xff\"": "\ufffd", `null`: "", ``: "", `9007199254740993`: "9007199254740993", `["a"]`: `["a"]`} {
		assert.Equal(t, want, kit.Plain([]byte(value)))
	}
}
