package wide

import (
	"encoding/base64"
	"fmt"
	"os"

	"github.com/stretchr/testify/require"
)

func furnishFiles(s *site) {
	s.start()
	s.Run("server", "add", "files", "--type", "files", "-w", "default")
}

// notes stores n files in a folder.
func (s *site) notes(folder string, n int) {
	for i := range n {
		s.rest("PUT", fmt.Sprintf("%s/files/%s/März-%d.md", inWorkspace, folder, i+1), prose(2)+fmt.Sprint(" No. ", i+1, "!"), folder)()
	}
}

var fileRows = []row{
	{"`file upload`", 1, "MiB", func(s *site, n int) func() {
		s.file("up.bin", string(noise(n<<10)))
		return s.command("file upload up.bin --overwrite", "up.bin")
	}},
	{"REST: download", 1, "MiB", func(s *site, n int) func() {
		s.Run("file", "upload", s.file("down.bin", string(noise(n<<10))))
		return s.rest("GET", inWorkspace+"/files/down.bin", "", string(noise(n<<10)))
	}},
	{"`write_file` in base64", 100, "KiB", func(s *site, n int) func() {
		content := base64.StdEncoding.EncodeToString(noise(n))
		return s.expect("Wrote a.png", s.mcp().call("files__write_file", `{"name":"a.png","overwrite":true,"encoding":"base64","content":"`+content+`"}`))
	}},
	{"`read_file`", 20, "KiB", func(s *site, n int) func() {
		s.Run("file", "upload", s.file("long.md", prose(n)))
		return s.expect("The end.", s.mcp().call("files__read_file", fmt.Sprintf(`{"name":"long.md","length":%d}`, n<<11)))
	}},
	{"`read_file`: saved mail", 200, "KiB", func(s *site, n int) func() {
		const header = "Subject: Plan\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\n"
		s.Run("file", "upload", s.file("saved.eml", header+prose(n)+"\n--b\nContent-Type: text/plain; name=notes.txt\n\nNotes\n--b--\n"))
		return s.expect("Subject: Plan", s.mcp().call("files__read_file", `{"name":"saved.eml"}`))
	}},
	{"`search_content`", 50, "files", func(s *site, n int) func() {
		s.notes("notes", n)
		return s.expect(fmt.Sprintf("März-%d.md", n), s.mcp().call("files__search_content", fmt.Sprintf(`{"folder":"notes","pattern":"No. %d!"}`, n)))
	}},
	{"REST: upload beside others", 50, "files", func(s *site, n int) func() {
		s.notes("others", n)
		return s.rest("PUT", inWorkspace+"/files/others/one.md?overwrite=true", prose(2), "one.md")
	}},
	{"`plugin install`", 2, "MiB more than the SDK", func(s *site, n int) func() {
		plugin, err := os.ReadFile(s.program("bench/echo"))
		require.NoError(s.b, err)
		s.file("echo", string(plugin)+string(noise(n<<10)))
		install, remove := s.command("plugin install echo --yes", "Installed"), s.rest("DELETE", "/plugins/echo", "", "true")
		return func() { install(); remove() }
	}},
}
