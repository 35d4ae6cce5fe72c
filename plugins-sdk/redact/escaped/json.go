package escaped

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

func endOfNumber(value []byte, start int) int {
	for i, c := range value[start:] {
		if (c < '0' || c > '9') && c != '+' && c != '-' && c != '.' && c != 'e' && c != 'E' {
			return start + i
		}
	}
	return len(value)
}
