package object

import (
	"bytes"
	"compress/flate"
	"compress/lzw"
	"encoding/ascii85"
	"errors"
	"fmt"
	"io"

	tifflzw "golang.org/x/image/tiff/lzw"
)

// maxFilters is far more than any real stream has.
const maxFilters = 8

// Data returns a stream's content, whose length is then held in the budget. Of
// a damaged stream it returns what could be read, and counts a fault.
func (v Value) Data() []byte {
	if v.Kind != Stream {
		return nil
	}
	f := v.parts.file
	data := f.read(v.parts.start, v.length())
	if f.budget.Hold(len(data)) != nil {
		return nil
	}
	if f.cipher != nil && v.Get("Filter").At(0).Text() != "Crypt" {
		held := len(data)
		data = f.cipher.decrypt(f.cipher.streams, v.parts.owner, data)
		f.budget.Release(held - len(data))
	}
	for i, filter := range v.Get("Filter").Items() {
		if len(data) == 0 {
			break
		}
		parameters := v.Get("DecodeParms")
		if parameters.Kind == Array {
			parameters = parameters.At(i)
		}
		decoded, err := f.decode(filter.Text(), parameters, data)
		f.budget.Release(len(data))
		data = decoded
		if err != nil || i == maxFilters {
			f.Faults++
			break
		}
	}
	return data
}

// length trusts a stream's stated length only if the stream ends there.
func (v Value) length() int64 {
	f := v.parts.file
	stated := v.Get("Length").offset()
	if stated >= 0 && bytes.Contains(f.read(v.parts.start+stated, 16), []byte("endstream")) {
		return stated
	}
	for end := range f.search("endstream", v.parts.start) {
		return end - v.parts.start
	}
	f.Faults++
	return f.data.Size() - v.parts.start
}

func (f *File) decode(filter string, parameters Value, data []byte) ([]byte, error) {
	// Starting a decoder takes time, however little it then gives.
	const startCost = 1 << 10
	if err := f.budget.Spend(startCost); err != nil {
		return nil, err
	}
	var decoder io.Reader
	switch filter {
	case "FlateDecode", "Fl":
		// Viewers ignore the zlib header and checksum, so some writers get them wrong.
		decoder = flate.NewReader(bytes.NewReader(data[min(2, len(data)):]))
	case "LZWDecode", "LZW":
		decoder = tifflzw.NewReader(bytes.NewReader(data), tifflzw.MSB, 8)
		if early := parameters.Get("EarlyChange"); early.Kind == Number && early.Int() == 0 {
			decoder = lzw.NewReader(bytes.NewReader(data), lzw.MSB, 8)
		}
	case "ASCII85Decode", "A85":
		digits, _, _ := bytes.Cut(bytes.TrimPrefix(data, []byte("<~")), []byte("~"))
		decoder = ascii85.NewDecoder(bytes.NewReader(digits))
	case "ASCIIHexDecode", "AHx":
		decoder = bytes.NewReader(NewScanner(data).hexadecimal())
	case "RunLengthDecode", "RL":
		decoder = &runLengths{data: data}
	case "Crypt":
		decoder = bytes.NewReader(data)
	default:
		return nil, fmt.Errorf("unknown filter %q", filter)
	}
	decoded, err := f.budget.ReadAll(f.budget.Expand(decoder))
	if err != nil || parameters.Get("Predictor").Int() <= 1 {
		return decoded, err
	}
	restored, err := unpredict(decoded, parameters)
	f.budget.Release(len(decoded) - len(restored))
	return restored, err
}

// runLengths decodes the filter RunLengthDecode.
type runLengths struct{ data, pending []byte }

func (r *runLengths) Read(p []byte) (int, error) {
	if len(r.pending) == 0 {
		if len(r.data) < 2 || r.data[0] == 128 {
			return 0, io.EOF
		}
		code := int(r.data[0])
		end := 2
		if code < 128 {
			end = min(code+2, len(r.data))
			r.pending = r.data[1:end]
		} else {
			r.pending = bytes.Repeat(r.data[1:2], 257-code)
		}
		r.data = r.data[end:]
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

// unpredict undoes, in place, the PNG filter that starts each row.
func unpredict(data []byte, parameters Value) ([]byte, error) {
	bits := 8
	if stated := parameters.Get("BitsPerComponent").Int(); stated > 0 {
		bits = min(stated, 16)
	}
	bits *= max(1, min(parameters.Get("Colors").Int(), 32))
	pixel := (bits + 7) / 8
	width := (bits*max(1, parameters.Get("Columns").Int()) + 7) / 8
	if parameters.Get("Predictor").Int() < 10 || width >= len(data) {
		return nil, errors.New("unknown predictor")
	}
	restored := data[:0]
	above := make([]byte, width)
	for ; len(data) > width; data = data[width+1:] {
		filter := data[0]
		restored = append(restored, data[1:width+1]...)
		row := restored[len(restored)-width:]
		for i := range row {
			var left, corner byte
			if i >= pixel {
				left, corner = row[i-pixel], above[i-pixel]
			}
			row[i] += predict(filter, int(left), int(above[i]), int(corner))
		}
		above = row
	}
	return restored, nil
}

func predict(filter byte, left, up, corner int) byte {
	switch filter {
	case 1:
		return byte(left)
	case 2:
		return byte(up)
	case 3:
		return byte((left + up) / 2)
	case 4:
		distance := func(n int) int { return max(left+up-corner-n, n-left-up+corner) }
		nearest := left
		for _, other := range []int{up, corner} {
			if distance(other) < distance(nearest) {
				nearest = other
			}
		}
		return byte(nearest)
	}
	return 0
}
