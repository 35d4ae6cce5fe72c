package jira_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPageIsLinkedOnce(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		s.Seed(1)
		const page = "https://wiki.example.com/outage"
		assert.Empty(t, s.list("list_remote_links", args{"issue": "PAY-1"}).Items)
		s.OK("add_remote_link", args{"issue": "PAY-1", "url": page, "title": "Draft"})
		s.OK("add_remote_link", args{"issue": "PAY-1", "url": page, "title": "The outage", "relation": "caused by"})
		assert.Equal(t, []object{{"relation": "caused by", "title": "The outage", "url": page}}, s.list("list_remote_links", args{"issue": "PAY-1"}).Items)
		assert.Contains(t, s.Fails("add_remote_link", args{"issue": "PAY-1", "url": "javascript:alert(1)", "title": "Run"}), "must start with https://")
	})
}
