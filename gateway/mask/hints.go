package mask

import (
	"strings"
	"unicode"
)

// Bare digits could be anything, so the words before them decide.

// hints is what the words before a number say about it.
type hints struct {
	kinds kindSet
	// isID says that the last word is one such as id or order.
	isID bool
}

const (
	// hintReach is how many bytes before a number are read, and hintWords how many words.
	hintReach = 64
	hintWords = 6
	// longestHint is the length of the longest word that says something.
	longestHint = len("creditcardnumber")
)

func hintOf(word []byte) kindSet {
	switch string(word) {
	case "card", "cards", "cc", "ccn", "ccnum", "pan", "credit", "debit", "creditcard", "cardnumber", "cardno", "creditcardnumber",
		"visa", "mastercard", "maestro", "amex", "jcb", "diners", "unionpay":
		return 1 << card
	case "ssn", "ssns", "social":
		return 1 << ssn
	case "phone", "phones", "phonenumber", "telephone", "tel", "telefon", "telefono", "mobile", "cell", "cellphone", "fax", "desk",
		"msisdn", "whatsapp", "sms", "hotline":
		return 1 << phone
	}
	return 0
}

func namesID(word []byte) bool {
	switch string(word) {
	case "id", "ids", "gid", "uid", "order", "invoice", "ticket", "size", "bytes", "count", "time", "timestamp", "ts", "duration", "ms":
		return true
	}
	return false
}

// hintsBefore reads the words before an offset. For the value of a JSON member, those are the words of its name.
func hintsBefore(text string, at int) (h hints) {
	near := text[max(0, at-hintReach):at]
	var buffer [longestHint]byte
	for i := range hintWords {
		var word []byte
		near, word = cutLastWord(near, buffer[:0])
		if i == 0 {
			h.isID = namesID(word)
		}
		h.kinds |= hintOf(word)
		// "Call me on" leads to a phone number, and call(value) does not.
		if verb := string(word); (verb == "call" || verb == "dial") && isSentence(text[max(0, at-hintReach)+len(near):at]) {
			h.kinds |= 1 << phone
		}
		// In {"phone": {"number": …}}, the name before is the one that tells.
		isVague := string(word) == "number" || string(word) == "value"
		if near == "" || strings.HasSuffix(near, `"`) && !isVague {
			break
		}
	}
	return h
}

func isSentence(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && r != ' ' && r != ':' })
}

// cutLastWord appends the last word of a text in lower case, unless it is too long. cardNumber is two words.
func cutLastWord(text string, word []byte) (before string, _ []byte) {
	end := len(text)
	for end > 0 && !isLetter(text[end-1]) {
		end--
	}
	start := end
	for start > 0 && isLetter(text[start-1]) {
		start--
		if text[start] < 'a' && byteAt(text, start-1) >= 'a' {
			break
		}
	}
	if end-start <= cap(word) {
		for i := start; i < end; i++ {
			word = append(word, text[i]|0x20)
		}
	}
	return text[:start], word
}
