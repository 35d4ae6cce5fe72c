package escaped

import "bytes"

// NextScalar finds the next string, with its quotes, or number in valid JSON. At the end there is an empty one.
func NextScalar(value []byte, from int) (start, end int) {
	for start = from; start < len(value); start++ {
		switch c := value[start]; {
		case c == '"':
			return start, endOfString(value, start)
		case c == '-' || '0' <= c && c <= '9':
			return start, endOfNumber(value, start)
		}
	}
	return start, start
}

func endOfString(value []byte, start int) int {
	for end := start + 1; ; {
		at := bytes.IndexByte(value[end:], '"')
		if at < 0 {
			return len(value)
		}
		quote := end + at
		slashes := 0
		for value[quote-1-slashes] == '\\' {
			slashes++
		}
		end = quote + 1
		if slashes%2 == 0 {
			return end
		}
	}
}

func endOfNumber(value []byte, start int) int {
	for i, c := range value[start:] {
		if (c < '0' || c > '9') && c != '+' && c != '-' && c != '.' && c != 'e' && c != 'E' {
			return start + i
		}
	}
	return len(value)
}
