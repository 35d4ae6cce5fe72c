// Package seaweed gives tests a real S3 service: SeaweedFS's weed, from PATH.
package seaweed

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// The credentials that it takes.
const (
	User   = "tester"
	Secret = "secret-of-the-test"
)

// Start returns its address once the bucket "files" takes a write. Call stop even if it fails.
func Start() (url string, stop func(), err error) {
	dir, err := os.MkdirTemp("", "weed")
	stop = func() { _ = os.RemoveAll(dir) }
	if err != nil {
		return url, stop, err
	}
	config := filepath.Join(dir, "s3.json")
	identities := `{"identities": [{"name": "tester", "actions": ["Admin"], "credentials": [{"accessKey": "` + User + `", "secretKey": "` + Secret + `"}]}]}`
	log, err := os.Create(filepath.Join(dir, "log"))
	if err == nil {
		defer log.Close()
		err = os.WriteFile(config, []byte(identities), 0o600)
	}
	if err != nil {
		return url, stop, err
	}
	weed := exec.Command("weed", "-logdir="+dir, "server", "-dir="+dir, "-ip=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-volume.max=32", "-volume.minFreeSpace=100MiB", "-s3", "-s3.config="+config, "-s3.port.iceberg=0",
		"-filer.localSocket="+filepath.Join(dir, "filer.sock"), "-s3.localSocket="+filepath.Join(dir, "s3.sock"))
	weed.Dir, weed.Stdout, weed.Stderr = dir, log, log
	var reserved []net.Listener
	for flag := range strings.FieldsSeq("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc s3.port") {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return url, stop, err
		}
		reserved, url = append(reserved, listener), "http://"+listener.Addr().String()
		weed.Args = append(weed.Args, fmt.Sprintf("-%s=%d", flag, listener.Addr().(*net.TCPAddr).Port))
	}
	for _, listener := range reserved {
		_ = listener.Close()
	}
	if err := weed.Start(); err != nil {
		return url, stop, err
	}
	stop = func() {
		_ = weed.Process.Kill()
		_ = weed.Wait()
		_ = os.RemoveAll(dir)
	}
	if err := awaitBucket(url); err != nil {
		output, _ := os.ReadFile(log.Name())
		return url, stop, fmt.Errorf("%w\n%s", err, output)
	}
	return url, stop, nil
}

func awaitBucket(url string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	defer cancel()
	client, err := minio.New(strings.TrimPrefix(url, "http://"), &minio.Options{Creds: credentials.NewStaticV4(User, Secret, "")})
	if err != nil {
		return err
	}
	content := make([]byte, 1<<16) // too large for the filer to keep by itself
	for {
		_ = client.MakeBucket(ctx, "files", minio.MakeBucketOptions{}) // the write tells
		if _, err := client.PutObject(ctx, "files", "ready", bytes.NewReader(content), int64(len(content)), minio.PutObjectOptions{}); err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(200 * time.Millisecond)
	}
}
