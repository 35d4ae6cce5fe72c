package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/gateway/mask"
	"github.com/patchbay-mcp/patchbay/gateway/mask/masktest"
	"github.com/patchbay-mcp/patchbay/workspace/masking"
)

// masks measures how fast results are masked with all the kinds on, and what that costs a call.
func masks() error {
	masker, err := mask.New(masking.Kinds, nil)
	if err != nil {
		return err
	}
	for _, sample := range masktest.Samples(1 << 20) {
		var rates []float64
		for range *rounds {
			// The collector's work counts too, on whichever core it runs.
			used := processorTime(os.Getpid())
			size := 0
			for began := time.Now(); time.Since(began) < *length; {
				if _, found := masker.Message(sample.Result, nil); found == nil {
					return fmt.Errorf("nothing was found in %s", sample.Name)
				}
				size += sample.Result.Size()
			}
			rates = append(rates, float64(size)/1e6/(processorTime(os.Getpid())-used).Seconds())
		}
		fmt.Printf("Masking %s: %.0f MB/s a core (%.0f–%.0f)\n", sample.Name, median(rates), slices.Min(rates), slices.Max(rates))
	}

	r, err := startRig()
	defer r.stop()
	if err != nil {
		return err
	}
	r.direct = r.through["stdio"]
	if err := r.workspace("masked", "stdio", []string{"workspace", "set", "masked", "--mask", "secrets,cards,ibans,emails,phones,ssns", "--mask-in", "both"}); err != nil {
		return err
	}
	if err := r.contrast("masked", fixed("echo", `{"text":"hello"}`, "hello"), "Small call, masked both ways", "with no masking"); err != nil {
		return err
	}
	return r.contrast("masked", fixed("blob", `{"bytes":262144}`, `END"`), "256 KiB result, masked", "with no masking")
}
