package mask

// ssnEnd returns where the US Social Security number that starts the number ends, or 0.
// It has no checksum, so it needs its dashes, or a word such as SSN before it.
func (n *number) ssnEnd() int {
	groups := 3
	if n.hasShape(9) {
		groups = 1
	} else if !n.hasShape(3, 2, 4) {
		return 0
	}
	var buffer [9]byte
	if !n.endsAfter(groups) || !isIssuedSSN(n.appendDigits(buffer[:0], groups)) {
		return 0
	}
	hasDashes := groups == 3 && n.groups[1].before == '-'
	if !hasDashes && !hintsBefore(n.text, n.groups[0].start).kinds.has(ssn) {
		return 0
	}
	return n.groups[groups-1].end
}

// isIssuedSSN is false of the numbers that are never given out.
func isIssuedSSN(digits []byte) bool {
	area := string(digits[:3])
	return area != "000" && area != "666" && area[0] != '9' && string(digits[3:5]) != "00" && string(digits[5:]) != "0000"
}
