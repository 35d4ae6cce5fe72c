// Package office reads Word, Excel and PowerPoint files, which are archives of XML parts.
package office

import (
	"bytes"
	"errors"
	"io"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// Format reads .docx, .xlsx and .pptx files, with their kinds for templates and macros.
func Format() format.Format { return format.Format{Detect: detect, Open: open} }

const (
	zipSignature = "PK\x03\x04"
	// compoundSignature starts the files of Office 97, and any later file that has a password.
	compoundSignature = "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"
)

func hasOfficeName(file format.File) bool {
	return file.HasExtension(".docx", ".docm", ".dotx", ".xlsx", ".xlsm", ".xltx", ".pptx", ".pptm", ".ppsx", ".potx", ".doc", ".xls", ".ppt")
}

func detect(file format.File) bool {
	if bytes.HasPrefix(file.Head, []byte(compoundSignature)) {
		return hasOfficeName(file)
	}
	if !bytes.HasPrefix(file.Head, []byte(zipSignature)) {
		return false
	}
	if hasOfficeName(file) {
		return true
	}
	// The first parts of an archive tell a file that has lost its name.
	for _, part := range []string{"[Content_Types].xml", "_rels/.rels", "docProps/", "word/", "xl/", "ppt/"} {
		if bytes.Contains(file.Head, []byte(part)) {
			_, _, err := openMain(file)
			return err == nil
		}
	}
	return false
}

func open(file format.File) (format.Document, error) {
	if bytes.HasPrefix(file.Head, []byte(compoundSignature)) {
		return format.Document{}, refuseCompound(file)
	}
	main, read, err := openMain(file)
	if err != nil {
		return format.Document{}, err
	}
	return read(main)
}

// openMain finds an archive's main part, and the reader for what it holds.
func openMain(file format.File) (part, func(part) (format.Document, error), error) {
	root, err := openArchive(file)
	if err != nil {
		return part{}, nil, err
	}
	main, err := root.related("officeDocument")
	if err != nil {
		return part{}, nil, err
	}
	if !main.exists() {
		return part{}, nil, format.Damaged("it has no main part")
	}
	if file.HasExtension(".xlsb") {
		return part{}, nil, errors.New("is a binary workbook: ask for a copy saved as .xlsx")
	}
	name, err := main.rootName()
	if err != nil {
		return part{}, nil, err
	}
	switch name {
	case "document":
		return main, readDocument, nil
	case "workbook":
		return main, readWorkbook, nil
	case "presentation":
		return main, readPresentation, nil
	}
	return part{}, nil, format.Damaged("its main part is no document, workbook or presentation")
}

// refuseCompound tells a file with a password from an old one, by the name of the stream that holds the encrypted archive.
func refuseCompound(file format.File) error {
	const searched = 1 << 20
	const stream = "E\x00n\x00c\x00r\x00y\x00p\x00t\x00i\x00o\x00n\x00I\x00n\x00f\x00o\x00"
	for _, offset := range []int64{0, max(file.Data.Size()-searched, 0)} {
		content, err := io.ReadAll(io.NewSectionReader(file.Data, offset, searched))
		if err != nil {
			return err
		}
		if bytes.Contains(content, []byte(stream)) {
			return format.ErrEncrypted
		}
	}
	return errors.New("is in the format of Office 97, which cannot be read: ask for a copy saved as .docx, .xlsx or .pptx")
}
