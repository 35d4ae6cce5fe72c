package mask

// mostPhoneDigits is the limit of E.164.
const mostPhoneDigits = 15

// phone returns the phone number that starts the number, or an empty span. Phone numbers have no checksum.
// So one needs a country code, a layout that little else has, or a word such as "phone" before it.
func (n *number) phone() span {
	start := n.groups[0].start
	if byteAt(n.text, start-1) == '(' && n.count > 1 && n.text[n.groups[0].end] == ')' {
		start--
	}
	hasPlus := byteAt(n.text, start-1) == '+' && !isAlphanumeric(byteAt(n.text, start-2))
	if hasPlus {
		start--
	}
	groups := n.northAmericanGroups()
	if groups == 0 {
		groups = n.otherPhoneGroups(start, hasPlus)
	}
	if groups == 0 {
		return span{}
	}
	end := endOfExtension(n.text, n.groups[groups-1].end)
	if end == n.groups[groups-1].end && !n.endsAfter(groups) {
		return span{}
	}
	return span{start, end, phone}
}

// northAmericanGroups counts the groups of 555-010-2030 or (555) 010-2030, which may follow 1 or 001.
func (n *number) northAmericanGroups() int {
	groups := n.groups[:n.count]
	prefix := 0
	if first := n.text[groups[0].start:groups[0].end]; first == "1" || first == "001" {
		prefix = 1
	}
	groups = groups[prefix:]
	if len(groups) < 3 || groups[0].size() != 3 || groups[1].size() != 3 || groups[2].size() != 4 {
		return 0
	}
	if groups[1].before == ' ' && groups[2].before == ' ' { // A row of a table looks the same.
		return 0
	}
	return prefix + 3
}

// otherPhoneGroups counts the groups of any other phone number.
func (n *number) otherPhoneGroups(start int, hasPlus bool) int {
	groups, digits := 0, 0
	for groups < n.count && digits+n.groups[groups].size() <= mostPhoneDigits {
		digits += n.groups[groups].size()
		groups++
	}
	switch {
	case digits < fewestDigits:
		return 0
	case hasPlus && n.text[n.groups[0].start] != '0' && (digits >= 10 || digits >= 8 && groups > 2) && !n.isSignedFraction():
		return groups
	case n.isDate() || n.isFraction() || n.isIPAddress():
		return 0
	case groups == n.count && n.hasNationalLayout(start):
		return groups
	}
	if h := hintsBefore(n.text, start); h.kinds.has(phone) && !h.isID {
		return groups
	}
	return 0
}

// hasNationalLayout is true of 020 7946 0000, whose 0 leads out of the area, and of (11) 4000-0000.
func (n *number) hasNationalLayout(start int) bool {
	first := n.groups[0]
	if n.count < 2 || n.digits < 8 || n.digits > 12 || first.size() < 2 || first.size() > 5 {
		return false
	}
	if n.text[start] == '(' {
		return n.count > 2 && first.size() < len("2024")
	}
	isZIPCode := n.hasShape(5, 4)
	isInTime := byteAt(n.text, start-1) == ':' && isDigit(byteAt(n.text, start-2))
	return n.text[first.start] == '0' && n.text[first.start+1] != '0' && n.digits >= 10 && n.last().size() > 1 && !isZIPCode && !isInTime
}

func (n *number) isDate() bool {
	isYear := func(g group) bool {
		century := n.text[g.start : g.start+2]
		return century == "19" || century == "20"
	}
	return n.hasShape(4, 2, 2) && isYear(n.groups[0]) || n.hasShape(2, 2, 4) && isYear(n.groups[2])
}

func (n *number) isFraction() bool {
	return n.count > 1 && n.groups[1].before == '.' && (n.count == 2 || n.groups[2].before != '.')
}

// isSignedFraction is false of +1.5550102030, as domain registries write a phone number.
func (n *number) isSignedFraction() bool {
	return n.isFraction() && (n.groups[0].size() > 3 || n.groups[1].size() < 9)
}

func (n *number) isIPAddress() bool {
	if n.count != 4 {
		return false
	}
	for i, g := range n.groups[:4] {
		if g.size() > 3 || i > 0 && g.before != '.' {
			return false
		}
	}
	return true
}

// endOfExtension returns the end of the x123 at an offset, or the offset.
func endOfExtension(text string, at int) int {
	const longest = len("x123456")
	if byteAt(text, at) != 'x' {
		return at
	}
	end := endOfDigits(text, at+1)
	if end == at+1 || end-at > longest || isLetter(byteAt(text, end)) {
		return at
	}
	return end
}
