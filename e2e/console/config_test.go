package console

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFileIsPreviewedAndThenApplied(t *testing.T) {
	r := start(t)
	const page, file = inOrg + "/config", "workspaces:\r\n  team:\r\n    variables:\r\n      KEY: {env: KEY}\r\n"
	r.join("member").get(http.StatusForbidden, page)
	assert.Contains(t, r.owner.get(http.StatusOK, page), "default: {}")

	refused := r.owner.post(http.StatusUnprocessableEntity, page, "yaml", file)
	assert.Contains(t, refused, "Line 4: The variable KEY is not set")
	fields := []string{"yaml", file, r.find(`name="(reference:[^"]+)"`, refused), "sealed-marker"}
	preview := func() []string {
		shown := r.owner.post(http.StatusOK, page, fields...)
		assert.Contains(t, shown, "Add variable team/KEY")
		assert.NotContains(t, shown, "sealed-marker")
		return append(fields, "based_on", r.find(`name="based_on" value="(\w+)"`, shown))
	}
	for _, since := range [][]string{{"prune", "on"}, {"yaml", file + "  other:\r\n"}, {fields[2], ""}} {
		assert.Contains(t, r.owner.post(http.StatusUnprocessableEntity, page+"/apply", append(since, preview()...)...), "show the changes again")
	}
	stale := preview()
	r.Run("workspace", "create", "meanwhile")
	r.owner.post(http.StatusConflict, page+"/apply", stale...)
	assert.NotContains(t, r.Run("workspace", "list"), "team")

	assert.Contains(t, r.owner.post(http.StatusOK, page+"/apply", preview()...), "Applied: 2 added")
	assert.Contains(t, r.Run("var", "list", "-w", "team"), "KEY")
	assert.Equal(t, r.Try("export").Stdout, r.owner.get(http.StatusOK, page+"/download"))
}
