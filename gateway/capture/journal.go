package capture

import (
	"bytes"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/workspace"
)

const (
	journalExt = ".sealed"
	// lineRecord is what a journal's lines are sealed as.
	lineRecord = "capture-journal"
)

// journal is a file with one sealed capture a line. It keeps them in memory too, so that it is read back only after a crash.
type journal struct {
	path   string
	file   *os.File
	onDisk bool
	// broken says that the file has refused a line. It takes no more then, so that it always holds a beginning of the batch.
	broken bool
	batch  workspace.CaptureBatch
	loaded chan struct{} // It is closed once the store has the batch.
}

func newJournal(folder string) *journal {
	return &journal{path: filepath.Join(folder, rand.Text()+journalExt), loaded: make(chan struct{})}
}

func sealLine(ring *crypto.Keyring, encoded []byte) string {
	return ring.SealText(lineRecord, encoded) + "\n"
}

// write reports whether the file has taken a line.
func (j *journal) write(line string) bool {
	if j.broken {
		return false
	}
	err := j.create()
	if err == nil {
		_, err = j.file.WriteString(line)
	}
	j.broken = err != nil
	return err == nil
}

func (j *journal) create() (err error) {
	if j.onDisk {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(j.path), 0o700); err != nil {
		return err
	}
	j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	j.onDisk = err == nil
	return err
}

// remove deletes the file of a journal that is in the store.
func (j *journal) remove() {
	if j.onDisk {
		_ = j.file.Close()    // Each write was checked.
		_ = os.Remove(j.path) // Loading it again would add nothing.
	}
}

// readJournals returns those that an earlier process left in a folder.
func readJournals(folder string, ring *crypto.Keyring) (left []*journal, _ error) {
	files, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		if filepath.Ext(file.Name()) != journalExt || !file.Type().IsRegular() {
			continue
		}
		j := &journal{path: filepath.Join(folder, file.Name()), onDisk: true, loaded: make(chan struct{})}
		lines, err := os.ReadFile(j.path)
		if err != nil {
			return nil, err
		}
		if damaged := readLines(lines, ring, &j.batch); damaged > 0 {
			slog.Error("some captures are lost, since their journal is damaged", "file", j.path, "captures", damaged)
		}
		left = append(left, j)
	}
	return left, nil
}

// readLines adds a journal's captures to a batch, and returns how many of them cannot be read.
func readLines(lines []byte, ring *crypto.Keyring, into *workspace.CaptureBatch) (damaged int) {
	for line := range bytes.Lines(lines) {
		sealed, isWhole := bytes.CutSuffix(line, []byte("\n"))
		if !isWhole { // Its call was not answered before the store had it.
			break
		}
		encoded, err := ring.OpenText(lineRecord, string(sealed))
		if err != nil {
			damaged++
			continue
		}
		call, err := workspace.DecodeCapturedCall(encoded)
		if err != nil {
			damaged++
			continue
		}
		into.Add(&call, encoded)
	}
	return damaged
}
