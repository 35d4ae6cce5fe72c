package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

// checkToolSettings puts in the arguments that an owner has fixed, and refuses a call that gives a fixed or a hidden one.
// It comes before the rules, which therefore judge what will be sent.
func checkToolSettings(_ context.Context, c *Call) error {
	tool := c.Target.Item
	if tool.Adjustment == nil {
		return nil
	}
	noteSettings(c, tool)
	arguments := tool.Adjustment.Arguments
	if arguments == nil {
		return nil
	}
	if arguments.Misfit != nil {
		message := fmt.Sprintf("an owner's settings no longer fit: %s. An owner has to correct them with `patchbay workspace tool`", arguments.Misfit)
		return &Refusal{Denied, message, "its settings no longer fit the tool"}
	}
	if c.Purpose == FileAccess {
		if err := checkAllStated(c, tool.Adjustment.Settings.Withheld()); err != nil {
			return err
		}
	}
	sent, err := arguments.Complete(c.Arguments())
	if err != nil {
		return &Refusal{Denied, err.Error(), "it gives an argument that the tool's settings do not allow"}
	}
	c.changedArguments = sent
	return nil
}

func noteSettings(c *Call, tool *listing.Item) {
	settings := tool.Adjustment.Settings
	if tool.IsRenamed() {
		c.note(fmt.Sprintf("its server calls it %.64q", tool.Name))
	}
	if len(settings.Fix) > 0 {
		c.note("fixed: " + strings.Join(settings.Fixed(), ", "))
	}
	if c.Purpose != DryRun {
		return
	}
	if len(settings.Hide) > 0 {
		c.note("hidden: " + strings.Join(settings.Hide, ", "))
	}
	if tool.ReadOnly != tool.Original().ReadOnly {
		c.note(fmt.Sprintf("an owner has corrected its read-only hint to %t", tool.ReadOnly))
	}
}

// withinToolSettings holds the arguments that an outside check has changed to the tool's settings. The fixed ones keep their values.
func withinToolSettings(c *Call, changed wire.Object) (jsontext.Value, error) {
	adjustment := c.Target.Item.Adjustment
	if adjustment == nil || adjustment.Arguments == nil {
		return changed.JSON(), nil
	}
	for name := range adjustment.Settings.Fix {
		changed = changed.With(name, nil)
	}
	sent, err := adjustment.Arguments.Complete(changed.JSON())
	if err != nil {
		return nil, failedCheck(errors.New("it gave an argument that the tool's settings do not allow"))
	}
	return sent, nil
}

// checkAllStated refuses an access to a file that has no counterpart of a fixed or hidden argument.
// An access is made as it was asked for, so nothing would hold it to that setting.
func checkAllStated(c *Call, withheld []string) error {
	stated, _ := wire.ParseObject(c.Arguments())
	i := slices.IndexFunc(withheld, func(name string) bool { return !stated.Has(name) })
	if i < 0 {
		return nil
	}
	message := fmt.Sprintf("an owner has fixed or hidden its argument %.64q, which only a call of the tool can be held to", withheld[i])
	return &Refusal{Denied, message, "the tool's settings cannot be applied to it"}
}
