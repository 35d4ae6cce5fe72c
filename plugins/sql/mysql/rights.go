package mysql

import (
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

// globalGrant matches a line of SHOW GRANTS that is about the whole server.
var globalGrant = kit.Regexp("^GRANT ([A-Za-z0-9_, ]+) ON \\*\\.\\* TO ")

// ExcessRights covers the account's active roles too. A query cannot take on another.
func (s *session) ExcessRights() (rights []engine.Right, err error) {
	rows, err := s.ask("SHOW GRANTS")
	if err != nil {
		return nil, err
	}
	var held []string
	for _, row := range rows {
		if grant := globalGrant().FindStringSubmatch(row[0].Text); grant != nil {
			held = append(held, kit.Each(strings.Split(grant[1], ","), strings.TrimSpace)...)
		}
	}
	holdsAny := func(names ...string) bool {
		return slices.ContainsFunc(held, func(name string) bool { return name == "ALL PRIVILEGES" || slices.Contains(names, name) })
	}
	if holdsAny("FILE") {
		rights = append(rights, engine.Right{Name: "FILE", Allows: "read and write the server's files"})
	}
	// Some functions that a query can call need only one of these.
	if holdsAny("SUPER", "SYSTEM_VARIABLES_ADMIN", "GROUP_REPLICATION_ADMIN", "REPLICATION_SLAVE_ADMIN", "AUDIT_ADMIN", "FIREWALL_ADMIN", "VERSION_TOKEN_ADMIN") {
		rights = append(rights, engine.Right{Name: "administrator", Allows: "change the server's settings through its functions"})
	}
	return rights, nil
}
