package text

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// GuessNote goes with a text whose encoding [Guess] had to guess.
const GuessNote = "The text is not UTF-8, and was read as Windows-1252. If letters look wrong, it has another encoding: ask for a copy in UTF-8."

// Guess returns data in UTF-8. It takes any other bytes for Windows-1252, in which Excel saves CSV in Western countries.
func Guess(data []byte) (converted []byte, guessed bool) {
	if utf8.Valid(data) {
		return data, false
	}
	return fromWindows1252(data), true
}

// IsUTF8 reports whether data is UTF-8 whatever its label says, since many programs convert a
// text and leave its label as it was. NUL and ESC betray UTF-16 and ISO-2022, which can pass for UTF-8.
func IsUTF8(data []byte) bool {
	return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 && bytes.IndexByte(data, 0x1b) < 0
}

// fromWindows1252 keeps what is UTF-8 already, since a log can mix the two.
func fromWindows1252(data []byte) []byte {
	converted := make([]byte, 0, len(data)+len(data)/8)
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		converted = utf8.AppendRune(converted, r)
		data = data[size:]
	}
	return converted
}
