package mask_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/gateway/mask"
	"github.com/patchbay-mcp/patchbay/gateway/mask/masktest"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace/masking"
)

// BenchmarkMask masks results of 1 MiB on one core, with all the built-in kinds on.
func BenchmarkMask(b *testing.B) {
	const size = 1 << 20
	var manual strings.Builder
	for _, path := range filesOf(b, "../../docs/*.md") {
		manual.Write(readFile(b, path))
	}
	m := newMasker(b, masking.Kinds)
	run(b, "manual", m, wire.TextResult(manual.String(), false))
	for _, sample := range masktest.Samples(size) {
		run(b, sample.Name, m, sample.Result)
	}
	run(b, "issues with a pattern", everything(b), wire.TextResult(masktest.Issues(size), false))
}

func run(b *testing.B, name string, m *mask.Masker, result wire.Object) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(result.Size()))
		for b.Loop() {
			m.Message(result, nil)
		}
	})
}

// BenchmarkRepeats shows that no text makes the time grow faster than its size: the speed is the same at both sizes.
func BenchmarkRepeats(b *testing.B) {
	m := newMasker(b, masking.Kinds)
	units := []string{
		"1", "1 ", "1-", "4111 ", "@", "a@", "a@b.cd ", "a.", "://", "a://b:c@", "key_", "pwd=", `pwd="`, "pwd=a!b1c2d3 ", "sk-", "eyJ/", "glc_/", "/bot", "x://hook.",
		"Bearer ", "-----BEGIN ", `\`, "%25", "[masked:", "GB82 ", "[", `"` + visa + `":`,
	}
	for _, unit := range units {
		for _, size := range []int{64 << 10, 512 << 10} {
			run(b, fmt.Sprintf("%s/%d", unit, size), m, wire.TextResult(strings.Repeat(unit, size/len(unit)), false))
		}
	}
}
