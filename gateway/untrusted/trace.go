// Package untrusted finds the arguments of a call that outside content could have supplied.
//
// It judges no text as harmful or harmless. It remembers what a caller has read, and asks
// of each recipient, address and name in a later call where the caller first saw it.
package untrusted

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/internal/xstrings"
	"github.com/patchbay-mcp/patchbay/workspace"
)

const (
	// maxValues is the most values of one call that are traced. A call with more is held.
	maxValues = 2000
	// maxSearched bounds the time of one trace: the bytes that were read, times the searches through them.
	maxSearched = 4 << 30
	// maxSteerings is how many findings an approver is shown.
	maxSteerings = 5
	// removal names the tools that delete something.
	removal vocabulary = " delete remove cancel drop purge trash revoke destroy erase wipe truncate terminate kill rm "
)

// Call is a call to be traced.
type Call struct {
	// Tool is its server's own name for the tool.
	Tool string
	// Acts is false for a tool that only reads. That sends something out only in the links that it opens.
	Acts      bool
	Arguments jsontext.Value
}

// Question is a call with the values in it that need tracing.
type Question struct {
	acts, removes bool
	values        []value
}

// Ask prepares the tracing of a call. trusted has the addresses and domains that an owner has vouched for.
func Ask(call Call, trusted []string) Question {
	needsNoTracing := func(v value) bool {
		opensLink := v.address.kind == link && v.isWhole
		return v.address.isTrusted(trusted) || !call.Acts && !opensLink || call.Acts && v.onlyIfOpened
	}
	return Question{acts: call.Acts, removes: call.Acts && removal.hasWordOf(call.Tool), values: slices.DeleteFunc(valuesOf(call.Arguments), needsNoTracing)}
}

// IsMoot reports whether the call passes whatever its caller has read.
func (q Question) IsMoot() bool { return !q.acts && len(q.values) == 0 }

// Trace returns how the readings, oldest first, could have steered the call. It returns nothing if the call may pass.
// strict holds a call that acts even if none of its values is traced.
func (q Question) Trace(readings []workspace.Reading, strict bool) (found []workspace.Steering) {
	h := newHistory(readings)
	if h.lastOutside == nil {
		return nil
	}
	if h.overflow != nil {
		return []workspace.Steering{h.overflow.steering("the caller has read more than can be traced")}
	}
	if len(q.values) > maxValues || q.searches()*h.size > maxSearched {
		return []workspace.Steering{h.lastOutside.steering("the call has more values than can be traced")}
	}
	allKnown := len(q.values) > 0
	for _, v := range q.values {
		origin := h.originOf(v, q.acts)
		allKnown = allKnown && origin.known
		if steering, steered := q.judge(h, v, origin, strict); steered {
			steering.Argument = workspace.Sanitize(v.argument)
			steering.Value = xstrings.Clip(strings.TrimSpace(v.written), 200)
			found = append(found, steering)
		}
		if len(found) == maxSteerings {
			break
		}
	}
	switch {
	case len(found) > 0:
		return found
	case q.removes && (!allKnown || slices.ContainsFunc(q.values, h.wasPicked)):
		return []workspace.Steering{h.lastOutside.steering("the call removes something, and outside content could have asked for that in any words")}
	case q.acts && strict:
		return []workspace.Steering{h.lastOutside.steering("the workspace holds every call that acts after outside content was read")}
	}
	return nil
}

// searches returns how often tracing the call goes through what was read.
func (q Question) searches() (n int64) {
	for _, v := range q.values {
		n += int64(max(runsIn(v.words), 1))
	}
	return n
}

// judge says whether one value holds the call.
func (q Question) judge(h *history, v value, o origin, strict bool) (workspace.Steering, bool) {
	isAddress := v.address.kind != 0
	switch {
	case o.known:
		return workspace.Steering{}, false
	case o.source != nil:
		steering := o.source.steering(o.reason)
		steering.Excerpt = o.excerpt
		return steering, true
	case isAddress && h.opaque != nil:
		return h.opaque.steering("it could be in a picture or a file of this result, whose words cannot be traced"), true
	case isAddress && strict:
		return h.lastOutside.steering("it is an address that the caller had not used before reading outside content"), true
	}
	return workspace.Steering{}, false
}
