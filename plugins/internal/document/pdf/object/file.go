package object

import (
	"bytes"
	"io"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

const (
	// itemSize is about what one part of a value takes in memory.
	itemSize = 80
	// maxLoading bounds the objects that wait for each other, as a stream does for its length.
	maxLoading = 32
)

// File is an open PDF file.
type File struct {
	data    *io.SectionReader
	budget  *format.Budget
	trailer Value
	// sections are the cross-reference tables, newest first. They give way to found if they prove wrong.
	sections []section
	found    map[int]location
	cipher   *decrypter

	objects map[int]Value
	packs   map[int]*pack
	loading int
	// Faults counts the objects and streams that could not be read.
	Faults int
}

// location is where an object is: at an offset, or else inside an object stream.
type location struct {
	offset int64
	pack   int
}

// Open reads a file's tables and checks that it needs no password.
func Open(source format.File) (*File, error) {
	// Offsets count from the header, which a mail or web server may have put something before.
	start := int64(max(0, bytes.Index(source.Head, []byte("%PDF-"))))
	f := &File{
		data:    io.NewSectionReader(source.Data, start, source.Data.Size()-start),
		budget:  source.Budget,
		objects: map[int]Value{},
		packs:   map[int]*pack{},
	}
	if f.readTables() {
		if err := f.unlock(); err != nil {
			return nil, err
		}
		if f.Catalog().Get("Pages").Kind == Dictionary {
			return f, nil
		}
	}
	if err := f.repair(); err != nil {
		return nil, err
	}
	if f.Catalog().Get("Pages").Kind != Dictionary {
		return nil, format.Damaged("its list of pages is missing")
	}
	return f, nil
}

// Catalog returns the root of the document.
func (f *File) Catalog() Value { return f.trailer.Get("Root") }

// read returns up to length bytes. They count as expansion, which bounds a file that has them read again and again.
func (f *File) read(offset, length int64) []byte {
	length = min(length, f.data.Size()-offset)
	if offset < 0 || length <= 0 || f.budget.Spend(int(length)) != nil {
		return nil
	}
	defer f.budget.Release(int(length))
	if f.budget.Hold(int(length)) != nil {
		return nil
	}
	data := make([]byte, length)
	n, _ := f.data.ReadAt(data, offset) // Package document reports a failure of the storage.
	return data[:n]
}

// scan runs parse on the bytes at an offset, and again on more of them if it came near their end.
func (f *File) scan(offset int64, parse func(s *Scanner)) {
	const margin = 32
	for length := int64(1 << 10); ; length *= 4 {
		s := &Scanner{data: f.read(offset, length), file: f}
		parse(s)
		if int64(len(s.data)) < length || s.at+margin < len(s.data) {
			return
		}
	}
}

// keep reads a value that will stay in memory, and returns it with what it takes.
func (s *Scanner) keep() (v Value, size int) {
	start := s.at
	v = s.next()
	if s.TooComplex {
		return Value{}, 0
	}
	return v, s.items*itemSize + s.at - start
}

// objectAt parses the indirect object at an offset. Its number is 0 if there is none,
// and its size in memory is 0 if it is not whole.
func (f *File) objectAt(offset int64) (name id, v Value, size int) {
	f.scan(offset, func(s *Scanner) {
		name = id{s.next().Int(), s.next().Int()}
		s.skipSpace()
		if !bytes.HasPrefix(s.data[s.at:], []byte("obj")) {
			name = id{}
			return
		}
		s.at += len("obj")
		if f.cipher != nil {
			s.decrypt = func(text []byte) []byte { return f.cipher.decrypt(f.cipher.strings, name, text) }
		}
		v, size = s.keep()
		s.skipSpace()
		if len(s.data)-s.at < len("endobj") {
			size = 0 // The file is cut off inside the object.
		}
		if v.Kind != Dictionary || !bytes.HasPrefix(s.data[s.at:], []byte("stream")) {
			return
		}
		s.at += len("stream")
		for _, optional := range []byte(" \r\n") {
			if s.peek(0) == optional {
				s.at++
			}
		}
		v.Kind = Stream
		v.parts.owner = name
		v.parts.start = offset + int64(s.at)
	})
	return name, v, size
}

// resolve follows a reference.
func (f *File) resolve(v Value) Value {
	if v.Kind != reference {
		return v
	}
	number := v.Int()
	if loaded, found := f.objects[number]; found || f.loading > maxLoading {
		return loaded
	}
	// An object that needs itself finds null.
	f.objects[number] = Value{}
	f.loading++
	loaded, intact := f.load(number)
	if !intact && f.found == nil && f.repair() == nil {
		loaded, intact = f.load(number)
	}
	if !intact {
		f.Faults++
	}
	loaded = f.resolve(loaded)
	f.loading--
	f.objects[number] = loaded
	return loaded
}

func (f *File) load(number int) (v Value, intact bool) {
	place, listed := f.locate(number)
	if !listed {
		// A reference to nothing is allowed, but in a repaired file it means that something was lost.
		return Value{}, f.found == nil
	}
	var size int
	if place.pack > 0 {
		v, size, intact = f.pack(place.pack).object(f, number)
	} else {
		var name id
		name, v, size = f.objectAt(place.offset)
		intact = name.number == number
	}
	if !intact || size == 0 || f.budget.Hold(size) != nil {
		return Value{}, false
	}
	return v, true
}

// pack is an object stream.
type pack struct {
	data   []byte
	starts map[int]int
}

func (f *File) pack(number int) *pack {
	if p, found := f.packs[number]; found {
		return p
	}
	stream := f.resolve(Value{Kind: reference, number: float64(number)})
	p := &pack{data: stream.Data(), starts: map[int]int{}}
	f.packs[number] = p
	first := stream.Get("First").Int()
	header := NewScanner(p.data)
	for range stream.Get("N").Int() {
		member := header.next()
		start := first + header.next().Int()
		if member.Kind != Number || start < 0 || start > len(p.data) || f.budget.Hold(itemSize) != nil {
			break
		}
		p.starts[member.Int()] = start
	}
	return p
}

func (p *pack) object(f *File, number int) (v Value, size int, found bool) {
	start, found := p.starts[number]
	if found {
		v, size = (&Scanner{data: p.data, at: start, file: f}).keep()
	}
	return v, size, found
}
