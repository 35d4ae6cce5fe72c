package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// call is one tool call, with the arguments of all tools.
type call struct {
	*server
	ctx     context.Context
	request message
	args    struct {
		Size   int            `json:"size"`
		Gate   string         `json:"gate"`
		Add    string         `json:"add"`
		Remove string         `json:"remove"`
		Result jsontext.Value `json:"result"`
		Nonce  string         `json:"nonce"`
		Pause  int            `json:"pause"` // milliseconds before any tool runs
	}
}

// tools return the members of their result.
var tools = map[string]func(*call) string{
	"echo":  func(c *call) string { return `"content":[],"structuredContent":` + string(c.request.Params.Arguments) },
	"reply": func(c *call) string { return string(c.args.Result[1 : len(c.args.Result)-1]) },
	"big": func(c *call) string {
		return `"content":[{"type":"text","text":"` + c.args.Nonce + strings.Repeat("x", c.args.Size) + `"}]`
	},
	"crash":  (*call).crash,
	"deep":   (*call).deep,
	"flood":  (*call).flood,
	"relist": (*call).relist,
	"report": (*call).report,
	"spawn":  (*call).spawn,
	"wait":   (*call).wait,
}

// describe has echo declare that it only reads, crash that it does not, and the rest nothing.
func describe(name string) string {
	hint := map[string]string{"echo": `,"annotations":{"readOnlyHint":true}`, "crash": `,"annotations":{"readOnlyHint":false}`}
	return fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}%s}`, name, hint[name])
}

func (s *server) call(ctx context.Context, m message) {
	c := &call{server: s, ctx: ctx, request: m}
	if m.Params.Arguments != nil {
		must(json.Unmarshal(m.Params.Arguments, &c.args))
	}
	if *ledger != "" && c.args.Nonce != "" {
		enter(c.args.Nonce)
	}
	time.Sleep(time.Duration(c.args.Pause) * time.Millisecond)
	if m.Params.Name == "big" {
		s.large.Lock()
		defer s.large.Unlock()
	}
	result := text("called " + m.Params.Name)
	if tool := tools[m.Params.Name]; tool != nil && *toolFile == "" {
		result = tool(c)
	}
	if ctx.Err() == nil {
		s.answer(m, result)
	}
}

// enter appends in one write, since several fakes share the ledger.
func enter(nonce string) {
	file, err := os.OpenFile(*ledger, os.O_WRONLY|os.O_APPEND, 0)
	must(err)
	_, err = file.WriteString(nonce + "\n")
	must(errors.Join(err, file.Close()))
}

func text(s string) string {
	quoted, _ := json.Marshal(s)
	return `"content":[{"type":"text","text":` + string(quoted) + `}]`
}

func (*call) crash() string {
	fmt.Fprintln(os.Stderr, "fake: out of luck")
	os.Exit(7)
	return ""
}

func (c *call) deep() string {
	return `"content":[],"structuredContent":` + strings.Repeat(`{"a":`, c.args.Size) + "1" + strings.Repeat("}", c.args.Size)
}

func (c *call) flood() string {
	fmt.Fprint(os.Stderr, strings.Repeat(strings.Repeat("e", 1023)+"\n", c.args.Size/1024))
	return text("flooded")
}

func (c *call) relist() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listed = slices.DeleteFunc(c.listed, func(tool string) bool { return tool == describe(c.args.Remove) })
	if c.args.Add != "" {
		c.listed = append(c.listed, describe(c.args.Add))
	}
	c.notify("tools/list_changed", c.listener)
	return text("relisted")
}

// report counts messages by method, and calls by tool too.
func (c *call) report() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	dir, _ := os.Getwd()
	report, _ := json.Marshal(struct {
		PID    int
		Dir    string
		Env    []string
		Counts map[string]int
	}{os.Getpid(), dir, os.Environ(), c.counts})
	return text(string(report))
}

// spawn starts a process that only SIGKILL ends, and returns its id.
func (*call) spawn() string {
	cmd := exec.Command(os.Args[0], "-stubborn", "-mute")
	ready, err := cmd.StderrPipe()
	must(err)
	must(cmd.Start())
	_, err = ready.Read(make([]byte, 1))
	must(err)
	return text(strconv.Itoa(cmd.Process.Pid))
}

// wait sends its gate's name as progress, and answers with it once that file exists.
func (c *call) wait() string {
	if token := c.request.Params.Meta.Progress; token != nil {
		c.notify("progress", fmt.Sprintf(`"progressToken":%s,"progress":1,"message":%q`, token, c.args.Gate))
	}
	// Looking less often as time passes lets thousands wait at once.
	for began := time.Now(); c.ctx.Err() == nil; time.Sleep(min(10*time.Millisecond+time.Since(began)/2, time.Second)) {
		if _, err := os.Stat(filepath.Join(*gates, c.args.Gate)); err == nil {
			break
		}
	}
	return text(c.args.Gate)
}
