package workspace

import (
	"fmt"
	"slices"
	"strings"
)

// CapturePart is a part of a capture, with what people are shown above it.
type CapturePart struct {
	Title string
	*CapturedValue
}

// Parts returns those that the capture has, in the order in which they came about.
func (c *Capture) Parts() []CapturePart {
	parts := []CapturePart{{"Arguments", c.Arguments}, {"Arguments as sent", c.Sent}, {"Result", c.Result}, {"Error", c.Error}}
	if c.Sent != nil {
		parts[0].Title = "Arguments as written"
	}
	return slices.DeleteFunc(parts, func(part CapturePart) bool { return part.CapturedValue == nil })
}

// Remark says how the value differs from that in the call, or is "".
func (v *CapturedValue) Remark() string {
	var remarks []string
	if len(v.Masked) > 0 {
		remarks = append(remarks, "masked here: "+strings.Join(v.Masked, ", "))
	}
	if v.Cut {
		remarks = append(remarks, fmt.Sprintf("cut from %d bytes", v.Bytes))
	}
	return strings.Join(remarks, "; ")
}
