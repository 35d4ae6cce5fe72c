//go:build services

package files

import (
	"crypto/rand"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness/seaweed"
)

var seaweedURL string

func TestMain(m *testing.M) {
	url, stop, err := seaweed.Start()
	if err != nil {
		fmt.Fprintln(os.Stderr, "these tests need SeaweedFS's weed on PATH:", err)
		stop()
		os.Exit(1)
	}
	defer stop()
	seaweedURL = url
	backends["bucket"] = func(t testing.TB) *Store {
		store, err := Open("s3://files/"+rand.Text(), awsEnv(seaweedURL, seaweed.Secret))
		require.NoError(t, err)
		return store
	}
	m.Run()
}

func TestABucketSaysWhatIsWrong(t *testing.T) {
	for want, c := range map[string][2]string{"NoSuchBucket": {"s3://absent", seaweed.Secret}, "SignatureDoesNotMatch": {"s3://files", "wrong"}} {
		store, err := Open(c[0], awsEnv(seaweedURL, c[1]))
		require.NoError(t, err)
		assert.ErrorContains(t, store.Check(t.Context()), want)
	}
}
