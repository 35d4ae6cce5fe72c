package budget

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/internal/xstrings"
)

const (
	// cutMember holds the notice in structured content whose schema allows it.
	cutMember = "_cut"
	// maxShrinkDepth is how deep values are shrunk, since each level is read again by those above it.
	maxShrinkDepth = 16
)

// shrink returns structured content in at most room characters, and as valid as it was against its schema. It
// returns nil if that cannot be done, or if there is no schema, since the content can then just be left out.
func shrink(data string, outputSchema jsontext.Value, room int, notice string) jsontext.Value {
	if outputSchema == nil {
		return nil
	}
	var d demands
	d.add(parseSchema(outputSchema, nil))
	value := gjson.Parse(data)
	s := shrinker{ending: "… [" + notice + "]"}
	var noticeMember string
	if value.IsObject() && d.admitsMember(cutMember) && !value.Get(cutMember).Exists() {
		s.ending = "…"
		noticeMember = string(wire.Quote(cutMember)) + ":" + string(wire.Quote(notice))
	}
	// What cannot be shrunk may take more than its share. The rest then has to do with less.
	for _, share := range []int{room, room / 2, room / 8, 0} {
		shrunk := s.fit(value, d, share-len(noticeMember)-1, 0)
		if noticeMember != "" {
			shrunk = withFirstMember(shrunk, noticeMember)
		}
		if xstrings.Fits(shrunk, room) {
			return jsontext.Value(shrunk)
		}
	}
	return nil
}

func withFirstMember(object, member string) string {
	rest := strings.TrimSpace(object[1:])
	if rest == "}" {
		return "{" + member + "}"
	}
	return "{" + member + "," + rest
}

// shrinker leaves out the ends of strings and arrays, and optional members. What stays keeps its bytes and order.
type shrinker struct {
	// ending marks a string that was cut.
	ending string
}

// fit returns the value's JSON in at most room characters if it can, and otherwise as short as it can.
func (s shrinker) fit(value gjson.Result, d demands, room, depth int) string {
	switch {
	case d.fixed || depth == maxShrinkDepth || xstrings.Fits(value.Raw, room):
		return value.Raw
	case value.IsObject():
		return s.fitObject(value, d, room, depth)
	case value.IsArray():
		return s.fitArray(value, d, room, depth)
	case value.Type == gjson.String:
		return s.fitString(value, d, room)
	default:
		return value.Raw
	}
}

func (s shrinker) fitString(value gjson.Result, d demands, room int) string {
	least := d.least("minLength")
	// With its ending the string must be no longer than it was, which may be the most that is allowed.
	most := utf8.RuneCountInString(value.Str) - utf8.RuneCountInString(s.ending)
	if most < least {
		return value.Raw
	}
	for count := min(room, most); ; {
		quoted := string(wire.Quote(xstrings.First(value.Str, max(count, least)) + s.ending))
		length := utf8.RuneCountInString(quoted)
		if length <= room || count <= least {
			return quoted
		}
		// Escapes and the ending take room too.
		count = min(count*room/length, count-1)
	}
}

// fitArray keeps whole items from the start. It shrinks only those that the array must have, or else the first.
func (s shrinker) fitArray(array gjson.Result, d demands, room, depth int) string {
	least := d.least("minItems")
	var items []string
	room -= len("[]")
	for _, item := range array.ForEach {
		index := len(items)
		piece := item.Raw
		if index < max(least, 1) {
			piece = s.fit(item, d.ofItem(index), room/max(least-index, 1)-len(","), depth+1)
		}
		if index >= least && !xstrings.Fits(piece, room-len(",")) {
			break
		}
		items = append(items, piece)
		room -= utf8.RuneCountInString(piece) + len(",")
	}
	return "[" + strings.Join(items, ",") + "]"
}

// member is one that an object may keep.
type member struct {
	name, value gjson.Result
	required    bool
	// shrunk is the member's JSON, or "" if it is left out.
	shrunk string
}

// fitObject keeps small members whole, and divides the room that they leave among the large ones.
func (s shrinker) fitObject(object gjson.Result, d demands, room, depth int) string {
	room -= len("{}")
	members := chooseMembers(object, d, room)
	bySize := slices.SortedStableFunc(slices.Values(members), func(a, b *member) int { return cmp.Compare(len(a.value.Raw), len(b.value.Raw)) })
	for i, m := range bySize {
		label := m.name.Raw + ":"
		share := room/(len(bySize)-i) - utf8.RuneCountInString(label) - len(",")
		shrunk := label + s.fit(m.value, d.ofMember(m.name.Str), share, depth+1)
		if m.required || xstrings.Fits(shrunk, room-len(",")) {
			m.shrunk = shrunk
			room -= utf8.RuneCountInString(shrunk) + len(",")
		}
	}
	var kept []string
	for _, m := range members {
		if m.shrunk != "" {
			kept = append(kept, m.shrunk)
		}
	}
	return "{" + strings.Join(kept, ",") + "}"
}

// chooseMembers returns the required members, and as many others as can each have a useful share of the room.
func chooseMembers(object gjson.Result, d demands, room int) (members []*member) {
	required := d.required()
	least := d.least("minProperties")
	usefulShare := max(room/8, 0)
	for name, value := range object.ForEach {
		isRequired := required[name.Str] || len(members) < least
		cost := len(name.Raw) + len(":,") + min(len(value.Raw), usefulShare)
		if isRequired || cost <= room {
			members = append(members, &member{name: name, value: value, required: isRequired})
			room -= cost
		}
	}
	return members
}
