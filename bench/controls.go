package main

import "fmt"

// controls measures what a rule costs a call, and a search of many tools.
func controls() error {
	r, err := startRig()
	defer r.stop()
	if err != nil {
		return err
	}
	r.direct = r.through["stdio"]
	for _, rule := range [][]string{{"only", "text=hello,goodbye"}, {"when", `args.text.contains("sudo") && caller.via == "mcp"`}} {
		ws := rule[0]
		if err := r.workspace(ws, "stdio", []string{"rule", "set", "stdio", ws, "-w", ws, "--tools", "echo", "--" + ws, rule[1]}); err != nil {
			return err
		}
		if err := r.contrast(ws, fixed("echo", `{"text":"hello"}`, "hello"), "With one --"+ws+" rule", "with none"); err != nil {
			return err
		}
	}

	if err := r.workspace("capture", "stdio", []string{"workspace", "set", "capture", "--capture", "all"}); err != nil {
		return err
	}
	if err := r.contrast("capture", fixed("echo", `{"text":"hello"}`, "hello"), "With --capture all", "with none"); err != nil {
		return err
	}

	// All the tools have the same words, so that a search must score every one.
	if _, err := r.patchbay([]string{"server", "add", "many", "--", r.command("upstream").Path, "-tools=10000"}); err != nil {
		return err
	}
	if err := r.workspace("search", "many", []string{"workspace", "set", "search", "--tool-mode", "search"}); err != nil {
		return err
	}
	to := r.through["search"]
	to.prefix = ""
	s, err := measure(to, fixed("search_tools", `{"query":"find the newest tickets in collection 4711"}`, "records_4711"), 1, 5**length)
	if err != nil {
		return err
	}
	fmt.Printf("search_tools over 10,000 tools: a median of %d µs\n", s.median.Microseconds())
	return nil
}
