//go:build faults && linux

package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCallsThatMustBeCapturedStopAtTheFloor(t *testing.T) {
	d := startOnSmallDisk(t)
	d.run("server add files --type files -w default")
	d.run("workspace set default --capture all")
	require.NoError(t, d.upload("large", 4*mebibyte))
	c := d.client()
	list := func() string { return c.Call("files__list_files", `{}`).Text() }
	assert.Contains(t, list(), "large")

	d.leave(floor - mebibyte)
	assert.Regexp(t, "The call was not run: it has to be captured.*"+nearlyFull, list())
	assert.True(t, d.gateway.Ready())
	assert.False(t, c.Call("files__delete_file", `{"name":"large"}`).IsError(), "that is how the disk gets room")
	assert.NotContains(t, list(), "not run")
}
