package office

import (
	"archive/zip"
	"errors"
	"io"
	"net/url"
	"path"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// archive is the parts of a file, by their names in lower case.
type archive struct {
	files  map[string]*zip.File
	budget *format.Budget
}

// part is one file in an archive. It need not exist.
type part struct {
	*archive
	name string
}

// openArchive returns the part with no name, whose relationships lead to the main one.
func openArchive(file format.File) (part, error) {
	source := &directoryReader{data: file.Data, budget: file.Budget}
	files, err := zip.NewReader(source, file.Data.Size())
	source.budget = nil
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // Nothing is unpacked to a disk.
		return part{}, format.Damaged("%w", err)
	}
	a := &archive{files: map[string]*zip.File{}, budget: file.Budget}
	for _, f := range files.File {
		a.files[strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(f.Name, `\`, "/"), "/"))] = f
	}
	return part{archive: a}, nil
}

// directoryReader counts the memory that the list of an archive's files takes, for as long as it has a budget.
type directoryReader struct {
	data   io.ReaderAt
	budget *format.Budget
}

func (r *directoryReader) ReadAt(p []byte, offset int64) (int, error) {
	const memoryPerByte = 8
	if r.budget != nil {
		if err := r.budget.Hold(memoryPerByte * len(p)); err != nil {
			return 0, err
		}
	}
	return r.data.ReadAt(p, offset)
}

func (p part) file() *zip.File {
	if p.archive == nil {
		return nil
	}
	return p.files[strings.ToLower(p.name)]
}

func (p part) exists() bool { return p.file() != nil }

// read gives a part's bytes to a function.
func (p part) read(use func(io.Reader) error) error {
	const encryptedFlag = 1
	file := p.file()
	if file == nil {
		return format.Damaged("its part %.80q is missing", p.name)
	}
	if file.Flags&encryptedFlag != 0 {
		return format.ErrEncrypted
	}
	content, err := file.Open()
	if err != nil {
		return format.Damaged("%w", err)
	}
	defer content.Close()
	return use(p.budget.Expand(content))
}

// relationship leads from a part to another, or to an address outside the file.
type relationship struct {
	// kind is the last word of its type, such as styles.
	kind    string
	part    part
	address string
	budget  *format.Budget
}

// relationships returns a part's relationships by their ids.
func (p part) relationships() (map[string]relationship, error) {
	folder, base := path.Split(p.name)
	list, err := part{p.archive, folder + "_rels/" + base + ".rels"}.treeIfAny()
	if err != nil {
		return nil, err
	}
	found := map[string]relationship{}
	for entry := range list.each("Relationship") {
		r := relationship{kind: path.Base(entry.attribute("Type")), budget: p.budget}
		if target := entry.attribute("Target"); entry.attribute("TargetMode") == "External" {
			r.address = target
		} else {
			r.part = p.resolve(folder, target)
		}
		found[entry.attribute("Id")] = r
	}
	return found, nil
}

func (p part) resolve(folder, target string) part {
	if strings.HasPrefix(target, "/") {
		folder = ""
	}
	resolved := part{p.archive, strings.TrimPrefix(path.Join(folder, target), "/")}
	if unescaped, err := url.PathUnescape(resolved.name); err == nil && !resolved.exists() {
		resolved.name = unescaped
	}
	return resolved
}

// related returns the part of a kind that this one has only one of.
func (p part) related(kind string) (part, error) {
	all, err := p.relationships()
	return ofKind(all, kind), err
}

func ofKind(all map[string]relationship, kind string) (found part) {
	for _, r := range all {
		// The first by name wins, so that a file with two is read the same way each time.
		if r.kind == kind && r.part.exists() && (!found.exists() || r.part.name < found.name) {
			found = r.part
		}
	}
	return found
}
