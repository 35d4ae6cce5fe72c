package flow

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// asWritten lets a value through a checkpoint with the bytes that it had.
var asWritten = json.JoinOptions(jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// remember does a part of a step whose result may differ each time, such as a model's turn. When
// the step begins again after a wait or a restart, the part gives the same result without being done.
// It must be safe to do twice, as a queued run does after an outage of the store.
// The name is unique within the step, and the result must come through JSON whole.
func remember[T any](s *step, name string, work func() (T, error)) (T, error) {
	return inPart(s, name, func(*step) (T, error) { return despiteOutages(s, work) })
}

// despiteOutages has a queued run do some work again for as long as the store cannot be reached.
func despiteOutages[T any](s *step, work func() (T, error)) (T, error) {
	for {
		result, err := work()
		if s.host == nil || !gateway.IsOutage(err) || s.ctx.Err() != nil {
			return result, err
		}
		time.Sleep(outagePause)
	}
}

// inPart is remember for a part that makes calls. It makes them with the step that it is given.
func inPart[T any](s *step, name string, work func(part *step) (T, error)) (result T, err error) {
	place := s.task.partPlace(name)
	past := s.checkpoints.take(place)
	if past != nil && past.Finished() {
		err = json.Unmarshal(past.Output, &result, asWritten)
		return result, err
	}
	if err := s.queued.stopHereIfAsked(s.ctx); err != nil {
		return result, err
	}
	part := *s
	part.task = s.newTask(s.task, place, s.place(), past)
	part.task.safeToRepeat = s.task.safeToRepeat
	var end func()
	part.ctx, end = part.task.begin(s.ctx)
	defer end()
	result, err = work(&part)
	if err != nil {
		return result, part.task.abandon(s.ctx, part.ctx, err)
	}
	c := part.task.checkpoint(workspace.RunSucceeded)
	c.IsPart = true
	c.Calls = part.task.calls
	c.Output, err = json.Marshal(result, asWritten)
	if err == nil {
		err = s.checkpoints.keep(c, true)
	}
	if err != nil {
		return result, fmt.Errorf("its progress cannot be stored: %w", err)
	}
	return result, nil
}
