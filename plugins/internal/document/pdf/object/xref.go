package object

import (
	"bytes"
	"strconv"
)

const (
	// lineSize is the length of an entry in a table that is text.
	lineSize = 20
	// tailSize is how far from the end the place of the newest table is looked for.
	tailSize = 4 << 10
)

// section lists the places of consecutive objects. Its entries are parsed when
// they are needed, so that opening a long document costs little.
type section struct {
	first, count int
	// offset is where the entries of a table that is text begin.
	offset int64
	// rows holds the entries of a table that is a stream, each with three fields of these widths.
	rows   []byte
	widths [3]int
}

// readTables follows the chain of cross-reference tables, and reports whether it is intact.
func (f *File) readTables() bool {
	tail := f.read(max(0, f.data.Size()-tailSize), tailSize)
	at := bytes.LastIndex(tail, []byte("startxref"))
	if at < 0 {
		return false
	}
	pending := []Value{NewScanner(tail[at+len("startxref"):]).next()}
	seen := map[int64]bool{}
	for len(pending) > 0 {
		offset := pending[0].offset()
		pending = pending[1:]
		if offset <= 0 || seen[offset] {
			continue
		}
		seen[offset] = true
		trailer := f.readTable(offset)
		if trailer.parts == nil || f.budget.Hold(itemSize) != nil {
			return false
		}
		if f.trailer.Kind == Null {
			f.trailer = trailer
		}
		pending = append(pending, trailer.Get("XRefStm"), trailer.Get("Prev"))
	}
	// What was looked up while tables were missing may be wrong.
	clear(f.objects)
	return true
}

// readTable adds the sections of one table, and returns its trailer.
func (f *File) readTable(offset int64) (trailer Value) {
	s := NewScanner(f.read(offset, 64))
	if !s.next().Is("xref") {
		return f.readStreamTable(offset)
	}
	for {
		offset += int64(s.at)
		s = NewScanner(f.read(offset, 64))
		first := s.next()
		if first.Is("trailer") {
			f.scan(offset+int64(s.at), func(s *Scanner) { trailer = s.next() })
			return trailer
		}
		count := s.next()
		s.skipSpace()
		if first.Kind != Number || count.Kind != Number || count.Int() < 0 || f.budget.Hold(2*itemSize) != nil {
			return Value{}
		}
		f.sections = append(f.sections, section{first: first.Int(), count: count.Int(), offset: offset + int64(s.at)})
		offset += int64(count.Int()) * lineSize
	}
}

func (f *File) readStreamTable(offset int64) (trailer Value) {
	_, stream, _ := f.objectAt(offset)
	var widths [3]int
	size := 0
	for i := range widths {
		widths[i] = stream.Get("W").At(i).Int()
		if widths[i] < 0 || widths[i] > 8 {
			return Value{}
		}
		size += widths[i]
	}
	if stream.Kind != Stream || size == 0 {
		return Value{}
	}
	ranges := []int{0, stream.Get("Size").Int()}
	if index := stream.Get("Index"); index.Len() > 0 {
		ranges = nil
		for _, number := range index.Items() {
			ranges = append(ranges, number.Int())
		}
	}
	rows := stream.Data()
	for ; len(ranges) >= 2; ranges = ranges[2:] {
		count := ranges[1]
		if count < 0 || count > len(rows)/size || f.budget.Hold(2*itemSize) != nil {
			return Value{}
		}
		f.sections = append(f.sections, section{first: ranges[0], count: count, rows: rows[:count*size], widths: widths})
		rows = rows[count*size:]
	}
	return stream
}

// locate finds an object. It passes over free entries, since a file that has
// both kinds of table calls the objects of one free in the other.
func (f *File) locate(number int) (place location, listed bool) {
	if f.found != nil {
		place, listed = f.found[number]
		return place, listed
	}
	for i := range f.sections {
		s := &f.sections[i]
		if number < s.first || number-s.first >= s.count {
			continue
		}
		if s.rows != nil {
			place, listed = s.row(number - s.first)
		} else {
			place, listed = parseLine(f.read(s.offset+int64(number-s.first)*lineSize, lineSize))
		}
		if listed {
			return place, true
		}
	}
	return location{}, false
}

// parseLine reads an entry such as "0000000017 00000 n". A malformed one gives
// an offset at which no object is, which leads to a repair.
func parseLine(line []byte) (place location, inUse bool) {
	fields := bytes.Fields(line)
	if len(fields) != 3 {
		return location{offset: -1}, true
	}
	offset, err := strconv.ParseInt(string(fields[0]), 10, 64)
	if err != nil {
		return location{offset: -1}, true
	}
	return location{offset: offset}, fields[2][0] != 'f' && offset > 0
}

func (s *section) row(index int) (place location, inUse bool) {
	row := s.rows[index*(s.widths[0]+s.widths[1]+s.widths[2]):]
	kind := int64(1)
	if s.widths[0] > 0 {
		kind = bigEndian(row[:s.widths[0]])
	}
	where := bigEndian(row[s.widths[0]:][:s.widths[1]])
	if kind == 2 {
		return location{pack: int(where)}, true
	}
	return location{offset: where}, kind == 1 && where > 0
}

func bigEndian(field []byte) (n int64) {
	for _, b := range field {
		n = n<<8 | int64(b)
	}
	return n
}
