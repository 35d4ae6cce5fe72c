package capture

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/mask"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/redact"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/masking"
)

const (
	// MaxValue is the most bytes that are kept of each part of a call.
	MaxValue = 64 << 10
	// MaxApproved is that for the arguments of an approved call. No approver is shown more, and masking can make them grow.
	MaxApproved = 2 << 20

	// cutMark ends a text that was cut, and shortestCut is the least that is kept of one.
	cutMark     = "…[cut]"
	shortestCut = 64
)

// Masks hide what no capture may hold.
type Masks struct {
	// Known hide the values that the gateway holds as secrets.
	Known []*redact.Masker
	// ByForm finds other secrets, and the workspace's kinds.
	ByForm *mask.Masker
}

// Data returns what is kept of a call's arguments or of an error.
func (m Masks) Data(value jsontext.Value, limit int) *workspace.CapturedValue {
	return m.capture(value, limit, m.ByForm.JSON)
}

// Result returns what is kept of a result.
func (m Masks) Result(result wire.Object) *workspace.CapturedValue {
	return m.capture(result.JSON(), MaxValue, func(value jsontext.Value) (jsontext.Value, mask.Found) {
		message, _ := wire.ParseObject(value) // Masking leaves it an object.
		message, found := m.ByForm.Message(message, nil)
		if len(found) == 0 {
			return value, nil
		}
		return message.JSON(), found
	})
}

// capture masks before it cuts, since the beginning of a secret could not be told for one.
func (m Masks) capture(value jsontext.Value, limit int, byForm func(jsontext.Value) (jsontext.Value, mask.Found)) *workspace.CapturedValue {
	kept := &workspace.CapturedValue{Value: value, Bytes: len(value)}
	for _, known := range m.Known {
		Hide(kept, known)
	}
	var found mask.Found
	kept.Value, found = byForm(kept.Value)
	for _, kind := range found {
		noteMasked(kept, kind)
	}
	if len(kept.Value) > limit {
		kept.Value = cut(kept.Value, limit)
		kept.Cut = true
	}
	return kept
}

// Hide masks some known secrets in a part of a capture.
func Hide(in *workspace.CapturedValue, secrets *redact.Masker) {
	masked, found := secrets.JSON(in.Value)
	if found {
		in.Value = masked
		noteMasked(in, masking.Secrets)
	}
}

func noteMasked(in *workspace.CapturedValue, kind masking.Kind) {
	if !slices.Contains(in.Masked, string(kind)) {
		in.Masked = append(in.Masked, string(kind))
	}
}

// cut shortens the longest texts first, so that one long argument hides none that come after it.
// If that is not enough, it returns the beginning of the value as a text.
func cut(value jsontext.Value, limit int) jsontext.Value {
	longest := limit * 3 / 4
	value = clipTexts(value, longest)
	// Trying the shortest cut next spares a large value with no long texts all the other tries.
	if len(value) <= limit || len(clipTexts(value, shortestCut)) <= limit {
		for len(value) > limit && longest > shortestCut {
			longest = max(longest/2, shortestCut)
			value = clipTexts(value, longest)
		}
	}
	if len(value) <= limit {
		return value
	}
	// Quoting doubles the size of JSON at most, apart from bytes that are no text.
	beginning := strings.ToValidUTF8(string(value[:limit/2-len(cutMark)]), "")
	return wire.Quote(beginning + cutMark)
}

func clipTexts(value jsontext.Value, longest int) jsontext.Value {
	return wire.EditAllText(value, func(text string) string {
		if len(text) <= longest+len(cutMark) {
			return text
		}
		return strings.ToValidUTF8(text[:longest], "") + cutMark
	})
}
