package wide

import (
	"encoding/base64"

	"github.com/patchbay-mcp/patchbay/gateway/mask/masktest"
)

func furnishMasking(s *site) {
	s.start()
	s.Run("server", "add", "stdio", "-w", "default", "--", s.program("e2e/wide/mirror"))
	s.Run("workspace", "set", "default", "--mask", "secrets,cards,ibans,emails,phones,ssns")
}

// masked returns the work of a call whose result has the members, and must arrive with want in it.
func (s *site) masked(members, want string) func() {
	return s.expect(want, s.mcp().call("stdio__echo", "{"+members+"}"))
}

func customers(kib int) string {
	return `"content":[],"structuredContent":{"rows":` + masktest.Customers(kib<<10) + `}`
}

var maskingRows = []row{
	{"Text with nothing to mask", 100, "KiB", func(s *site, n int) func() { return s.echo(s.mcp(), "stdio", text(n)) }},
	{"An image", 100, "KiB", func(s *site, n int) func() { return s.echo(s.mcp(), "stdio", image(n)) }},
	{"Customers", 100, "KiB", func(s *site, n int) func() { return s.masked(customers(n), `"card":"[masked:card]"`) }},
	{"Customers as text", 100, "KiB", func(s *site, n int) func() {
		return s.masked(`"content":[{"type":"text","text":`+quote(masktest.Customers(n<<10))+`}]`, `\"card\":\"[masked:card]\"`)
	}},
	{"Text in base64", 100, "KiB", func(s *site, n int) func() {
		inBase64 := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
		file := `{"uri":"file:///a","blob":"` + inBase64("ann@example.com\n"+prose(n)) + `"}`
		return s.masked(`"content":[{"type":"resource","resource":`+file+`}]`, inBase64("[masked:email]\n"+prose(n)))
	}},
	{"Customers, with a pattern too", 100, "KiB", func(s *site, n int) func() {
		s.Run("workspace", "set", "default", "--mask-pattern", `version=v\d+\.\d+\.\d+`)
		return s.masked(customers(n), "[masked:version]")
	}},
}
