package mask

const (
	shortestCard = 12
	longestCard  = 19
)

// cardShapes are the sizes of the groups that cards are printed in, the longest first.
var cardShapes = [][]int{{4, 4, 4, 4, 3}, {4, 4, 4, 4}, {4, 4, 4, 3}, {4, 6, 5}, {4, 6, 4}, {4, 4, 4, 2}, {4, 4, 4, 1}, {4, 4, 4}}

// issuers are the first four digits, and the length, of the cards that are common enough to need no word such as "card".
var issuers = []struct{ first, last, length int }{
	{4000, 4999, 16},                   // Visa
	{5100, 5599, 16}, {2221, 2720, 16}, // Mastercard
	{3400, 3499, 15}, {3700, 3799, 15}, // American Express
	{6011, 6011, 16}, {6440, 6599, 16}, // Discover
	{3528, 3589, 16},                                     // JCB
	{3000, 3059, 14}, {3600, 3699, 14}, {3800, 3999, 14}, // Diners Club
	{6200, 6299, 16}, {6200, 6299, 19}, // UnionPay
	{2200, 2204, 16}, // Mir
	{4000, 4999, 19}, // Visa
}

// cardEnd returns where the card that starts the number ends, or 0.
func (n *number) cardEnd() int {
	first := n.groups[0]
	if first.size() >= shortestCard && first.size() <= longestCard && n.isCard(1) {
		return first.end
	}
	if first.size() != 4 || n.digits < shortestCard {
		return 0
	}
	for _, shape := range cardShapes {
		if n.hasShape(shape...) && n.isCard(len(shape)) {
			return n.groups[len(shape)-1].end
		}
	}
	return 0
}

// isCard judges the first groups. One number in ten passes the checksum by chance, so more must speak for it.
func (n *number) isCard(groups int) bool {
	var buffer [longestCard]byte
	digits := n.appendDigits(buffer[:0], groups)
	if !n.endsAfter(groups) || !passesLuhn(digits) {
		return false
	}
	if hasIssuer(digits) {
		return true
	}
	h := hintsBefore(n.text, n.groups[0].start)
	isTime := digits[0] == '1' && len(digits) != 15 // Only old JCB and airline cards start so.
	return h.kinds.has(card) && !h.isID && !isTime && string(digits[:4]) != "0000"
}

func passesLuhn(digits []byte) bool {
	doubled := [10]int{0, 2, 4, 6, 8, 1, 3, 5, 7, 9}
	sum := 0
	for i, c := range digits {
		if (len(digits)-i)%2 == 0 {
			sum += doubled[c-'0']
		} else {
			sum += int(c - '0')
		}
	}
	return sum%10 == 0
}

func hasIssuer(digits []byte) bool {
	start := 0
	for _, c := range digits[:4] {
		start = start*10 + int(c-'0')
	}
	for _, issuer := range issuers {
		if issuer.first <= start && start <= issuer.last && issuer.length == len(digits) {
			return true
		}
	}
	return false
}
