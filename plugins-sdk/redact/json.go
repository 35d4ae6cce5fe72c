package redact

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/redact/escaped"
)

// JSON masks the texts and numbers of a valid JSON value, however they are escaped. The result
// is valid too, and so are the schemas in it. If found is false, it is the value itself and not a copy.
func (m *Masker) JSON(value []byte) (masked []byte, found bool) { return m.Member("", value) }

// Member is JSON for the value of a member of an MCP message, whose name says
// whether it is a schema or a list of tools. One tool can stand for the list.
func (m *Masker) Member(name string, value []byte) (masked []byte, found bool) {
	if m == nil || !m.finder.sieve.mayHold(value) {
		return value, false
	}
	at := placeOf(name)
	copied, read := 0, 0
	for start, end := escaped.NextScalar(value, 0); start < end; start, end = escaped.NextScalar(value, end) {
		token := value[start:end]
		at.enter(value[read:start], value[end:])
		if replacement := m.maskScalar(token, &at); replacement != nil {
			masked = append(masked, value[copied:start]...)
			masked = append(masked, replacement...)
			copied = end
		}
		at.leave(token)
		read = end
	}
	if masked == nil {
		return value, false
	}
	return append(masked, value[copied:]...), true
}

// maskScalar returns nil for a string or number that holds no secret.
func (m *Masker) maskScalar(token []byte, at *place) []byte {
	raw, isString := bytes.CutPrefix(token, []byte(`"`))
	raw = bytes.TrimSuffix(raw, []byte(`"`))
	if label := m.labelAfter(at, raw); label != "" {
		return quote([]byte(label))
	}
	if !m.finder.sieve.mayHold(raw) || at.isFixedBySchema(isString) {
		return nil
	}
	undone := escaped.Backslashes.Undo(raw)
	text := undone.Plain
	f := m.finder
	if at.isToolName() {
		f = f.only(mayRename)
	} else if blob := m.maskBlob(text); isString && blob != nil {
		return quote(blob)
	}
	spans := slices.DeleteFunc(f.find(text, maxEscapes), func(s span) bool {
		whole := s.end-s.start == len(text)
		return s.wholeWord && (at.identifies(whole) || !isString && !whole)
	})
	if len(spans) == 0 {
		return nil
	}
	if at.isPattern() {
		escapeLabels(spans)
	}
	locate(undone.Cursor(), spans)
	return quote(replace(raw, spans))
}

// escapeLabels keeps a regular expression from reading a label as a class of characters, which may be invalid.
func escapeLabels(spans []span) {
	for i, s := range spans {
		spans[i].needle = &needle{label: strings.NewReplacer("[", `\\[`, "]", `\\]`).Replace(s.label)}
	}
}

// labelAfter returns the label of a secret that counts only after its name, if
// a member has that name and value, or the value follows its flag in a list.
func (m *Masker) labelAfter(at *place, raw []byte) string {
	if at.isName || at.inSchema() || at.isToolName() {
		return ""
	}
	for i := range m.finder.needles {
		n := &m.finder.needles[i]
		isNamed := n.name == string(at.member) || n.isAfterFlag() && n.name == string(at.previous)
		if n.afterName && isNamed && n.text == string(escaped.Backslashes.Undo(raw).Plain) {
			return n.label
		}
	}
	return ""
}

// maskBlob masks inside a text that is all base64, since a client would refuse
// a blob with a placeholder in its midst. It returns nil if it found nothing there.
func (m *Masker) maskBlob(text []byte) []byte {
	content, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return nil
	}
	spans := m.finder.find(content, maxEscapes)
	if len(spans) == 0 {
		return nil
	}
	// The text may itself be a secret, as a Basic credential is, and part of it would be left.
	masked := base64.StdEncoding.AppendEncode(nil, replace(content, spans))
	if len(m.finder.find(masked, 0)) > 0 {
		return nil
	}
	return masked
}

func quote(text []byte) []byte { return slices.Concat([]byte(`"`), text, []byte(`"`)) }
