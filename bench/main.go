// Bench measures the built gateway, on default settings, against the same load
// sent straight to a server. Run it with `make bench`.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"text/tabwriter"
	"time"
)

// row is one kind of work. Its server is the only one in a workspace of that name.
type row struct {
	name, server string
	connections  int
	work         work
	// latency compares median times in place of rates.
	latency bool
}

var rows = []row{
	{name: "Small call, plugin", server: "plugin", connections: 32, work: echo},
	{name: "Small call, stdio", server: "stdio", connections: 32, work: echo},
	{name: "Small call, HTTP upstream", server: "http", connections: 32, work: echo},
	{name: "256 KiB result, stdio", server: "stdio", connections: 4, work: fixed("blob", `{"bytes":262144}`, `END"`)},
	{name: "List of 1,000 tools", server: "stdio", connections: 8, work: listing(tools)},
	{name: "Median latency, plugin", server: "plugin", connections: 1, work: echo, latency: true},
	{name: "Median latency, stdio", server: "stdio", connections: 1, work: echo, latency: true},
}

var (
	binDir = flag.String("bin", "bin", "the folder with patchbay and the benchmark's servers")
	rounds = flag.Int("rounds", 15, "how often to measure each side")
	length = flag.Duration("time", 400*time.Millisecond, "how long each measurement takes")
	only   = flag.String("only", "", "run only this `suite`: calls, cold, packaged, scale, controls, masking, chain, flows or durable")
	named  = flag.String("row", "", "measure only the rows whose name holds this")

	postgres = flag.String("postgres", "", "the `URL` of an empty database, on which the durable suite runs too")
)

var suites = []struct {
	name string
	run  func() error
}{{"calls", calls}, {"cold", coldStarts}, {"packaged", packagedStarts}, {"scale", scale}, {"controls", controls}, {"masking", masks}, {"chain", chain}, {"flows", flows}, {"durable", durable}}

func main() {
	flag.Parse()
	for _, suite := range suites {
		if *only != "" && *only != suite.name {
			continue
		}
		if err := suite.run(); err != nil {
			log.Fatal(err)
		}
		fmt.Println()
	}
}

func calls() error {
	r, err := startRig()
	defer r.stop()
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "WORK\tCONNECTIONS\tDIRECT\tGATEWAY\tRATIO\tRANGE")
	var most float64
	for _, row := range rows {
		if !strings.Contains(row.name, *named) {
			continue
		}
		direct, through, ratios, err := row.compare(r)
		if err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
		most = max(most, r.memory())
		unit := "/s"
		if row.latency {
			unit = " µs"
		}
		fmt.Fprintf(table, "%s\t%d\t%.0f%s\t%.0f%[4]s\t%.2[6]f\t", row.name, row.connections, median(direct), unit, median(through), median(ratios))
		fmt.Fprintf(table, "%.2f–%.2f\n", ratios[0], ratios[len(ratios)-1])
	}
	fmt.Fprintf(table, "\nThe gateway took at most %.0f MiB (PSS) at the end of a row.\n", most/1024)
	return table.Flush()
}

// compare alternates between the two sides, so that a noisy moment hits both.
func (row row) compare(r *rig) (direct, through, ratios []float64, err error) {
	figure := func(to target) (value float64) {
		if err != nil {
			return 0
		}
		var s sample
		s, err = measure(to, row.work, row.connections, *length)
		if row.latency {
			return float64(s.median) / float64(time.Microsecond)
		}
		return s.perSecond
	}
	for i := range *rounds {
		direct = append(direct, figure(r.direct))
		through = append(through, figure(r.through[row.server]))
		ratios = append(ratios, through[i]/direct[i])
	}
	return direct, through, ratios, err
}
