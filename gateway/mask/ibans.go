package mask

import (
	"strings"
	"sync"
)

// ibanCountries has, for each length of an IBAN, the countries that use it.
var ibanCountries = [...]string{
	15: "NO",
	16: "BE",
	18: "DK FI FK FO GL NL SD",
	19: "MK SI",
	20: "AT BA EE KZ LT LU MN XK",
	21: "CH HR LI LV",
	22: "BG BH CR DE GB GE IE ME RS VA",
	23: "AE GI IL IQ OM SO TL",
	24: "AD CZ ES MD PK RO SA SE SK TN VG",
	25: "LY PT ST",
	26: "IS TR",
	27: "BI DJ FR GR IT MC MR SM",
	28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
	29: "BR EG PS QA UA",
	30: "JO KW MU YE",
	31: "MT SC",
	32: "LC",
	33: "RU",
}

// ibanLengths has the length for each country, by its two letters.
var ibanLengths = sync.OnceValue(func() *[26][26]uint8 {
	var lengths [26][26]uint8
	for length, countries := range ibanCountries {
		for country := range strings.FieldsSeq(countries) {
			lengths[country[0]-'A'][country[1]-'A'] = uint8(length)
		}
	}
	return &lengths
})

// ibanAt returns where the IBAN at an offset ends, or 0. It may be in groups.
func ibanAt(text string, start int) int {
	if !isLetter(byteAt(text, start)) || isAlphanumeric(byteAt(text, start-1)) || !isDigit(byteAt(text, start+3)) {
		return 0
	}
	length := int(ibanLengths()[(text[start]|0x20)-'a'][(text[start+1]|0x20)-'a'])
	var buffer [len(ibanCountries)]byte
	account := buffer[:0]
	end := start
	for len(account) < length {
		if separator, after := separatorAt(text, end); separator == ' ' || separator == '-' && len(account)%4 == 0 {
			end = after
		}
		if !isAlphanumeric(byteAt(text, end)) {
			return 0
		}
		account = append(account, text[end])
		end++
	}
	if length == 0 || isAlphanumeric(byteAt(text, end)) || isHash(account) || !passesMod97(account) {
		return 0
	}
	return end
}

// isHash is true of hexadecimal digits that start as de12 or be34 by chance.
func isHash(account []byte) bool {
	hasLetters := false
	for i, c := range account {
		if !isDigit(c) && c|0x20 > 'f' {
			return false
		}
		hasLetters = hasLetters || i >= len("DE12") && !isDigit(c)
	}
	return hasLetters
}

// passesMod97 is the check of ISO 13616, which reads the first four characters last, and A to Z as 10 to 35.
func passesMod97(account []byte) bool {
	rest := 0
	for i := range account {
		c := account[(i+4)%len(account)]
		if isDigit(c) {
			rest = (rest*10 + int(c-'0')) % 97
		} else {
			rest = (rest*100 + int((c|0x20)-'a') + 10) % 97
		}
	}
	return rest == 1
}
