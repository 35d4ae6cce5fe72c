package object

import (
	"bytes"
	"iter"
	"maps"
)

// repair finds the objects by searching the whole file, as viewers do when the
// tables are wrong. The last copy of an object wins. It runs only once.
func (f *File) repair() error {
	if f.found != nil {
		return nil
	}
	f.found = map[int]location{}
	f.cipher = nil
	trailer := map[string]Value{}
	var packs []int
	for at := range f.search("obj", 0) {
		offset, isHeader := f.headerBefore(at)
		if !isHeader {
			continue
		}
		name, v, _ := f.objectAt(offset)
		if name.number <= 0 || f.budget.Hold(itemSize) != nil {
			continue
		}
		f.found[name.number] = location{offset: offset}
		if v.parts == nil {
			continue
		}
		// Entries are read directly, since references cannot be followed yet.
		self := Value{Kind: reference, number: float64(name.number)}
		switch kind := v.parts.entries["Type"].text; {
		case kind == "ObjStm":
			packs = append(packs, name.number)
		case kind == "XRef":
			maps.Copy(trailer, v.parts.entries)
		case kind == "Catalog":
			trailer["Root"] = self
		case v.parts.entries["Filter"].text == "Standard":
			trailer["Encrypt"] = self
		}
	}
	for at := range f.search("trailer", 0) {
		var v Value
		f.scan(at+int64(len("trailer")), func(s *Scanner) { v = s.next() })
		for _, key := range []string{"Root", "Encrypt", "ID"} {
			if v.Kind == Dictionary && v.parts.entries[key].Kind != Null {
				trailer[key] = v.parts.entries[key]
			}
		}
	}
	f.trailer = Value{Kind: Dictionary, parts: &parts{file: f, entries: trailer}}
	clear(f.objects)
	clear(f.packs)
	if err := f.unlock(); err != nil {
		return err
	}
	f.addPacked(packs)
	return f.budget.Err()
}

// addPacked lists the members of object streams, unless a later copy is in the file.
func (f *File) addPacked(packs []int) {
	for _, number := range packs {
		offset := f.found[number].offset
		for member := range f.pack(number).starts {
			if f.found[member].offset < offset {
				f.found[member] = location{offset: offset, pack: number}
				delete(f.objects, member)
			}
		}
		if f.budget.Spend(len(f.pack(number).starts)) != nil {
			return
		}
	}
}

// headerBefore finds the two numbers that come before the keyword obj.
func (f *File) headerBefore(keyword int64) (offset int64, found bool) {
	start := max(0, keyword-32)
	before := f.read(start, keyword-start)
	for range 2 {
		spaced := bytes.TrimRight(before, " \t\r\n")
		before = bytes.TrimRight(spaced, "0123456789")
		if len(before) == len(spaced) {
			return 0, false
		}
	}
	return start + int64(len(before)), true
}

// search yields every offset of a word, from an offset on.
func (f *File) search(word string, from int64) iter.Seq[int64] {
	const chunkSize = 32 << 10
	return func(yield func(int64) bool) {
		for start := from; ; start += chunkSize {
			chunk := f.read(start, chunkSize+int64(len(word))-1)
			if len(chunk) == 0 {
				return
			}
			for at := 0; ; at++ {
				found := bytes.Index(chunk[at:], []byte(word))
				if found < 0 {
					break
				}
				at += found
				if !yield(start + int64(at)) {
					return
				}
			}
		}
	}
}
