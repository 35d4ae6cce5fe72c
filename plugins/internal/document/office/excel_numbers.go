package office

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// numberFormat is what a cell's format says that its number means. How the format rounds or groups digits is left out,
// so that a reader gets the whole value.
type numberFormat struct {
	isDate, isTime, isDuration, isPercent bool
	// digits is the length of a code, such as a postal one, that is padded with zeros.
	digits int
	// currency is a symbol or a code.
	currency string
}

// formatsOf returns the number format of each of a workbook's styles.
func formatsOf(styles *element) (formats []numberFormat) {
	custom := map[int]numberFormat{}
	for code := range styles.child("numFmts").each("numFmt") {
		custom[code.number("numFmtId", -1)] = parseFormat(code.attribute("formatCode"))
	}
	for style := range styles.child("cellXfs").each("xf") {
		id := style.number("numFmtId", 0)
		format, isCustom := custom[id]
		if !isCustom {
			format = builtinFormat(id)
		}
		formats = append(formats, format)
	}
	return formats
}

// builtinFormat knows the formats that a file names only by number. Those from 27 up are East Asian and Thai.
func builtinFormat(id int) numberFormat {
	within := func(least, most int) bool { return least <= id && id <= most }
	switch {
	case within(9, 10), within(67, 68):
		return numberFormat{isPercent: true}
	case id == 22, id == 77:
		return numberFormat{isDate: true, isTime: true}
	case id == 46, id == 79:
		return numberFormat{isDuration: true}
	case within(18, 21), within(32, 35), within(45, 47), within(75, 80):
		return numberFormat{isTime: true}
	case within(14, 17), within(27, 36), within(50, 58), within(71, 81):
		return numberFormat{isDate: true}
	}
	return numberFormat{}
}

// parseFormat reads a format's first section, which is for positive numbers.
func parseFormat(code string) (f numberFormat) {
	var symbols, literal strings.Builder
	for rest := []rune(code); len(rest) > 0 && rest[0] != ';'; {
		c := rest[0]
		var taken string
		taken, rest = takeToken(rest)
		switch {
		case c == '[' && strings.HasPrefix(taken, "$"):
			f.currency, _, _ = strings.Cut(taken[1:], "-")
		case c == '[':
			f.isDuration = f.isDuration || taken != "" && strings.Trim(strings.ToLower(taken), "hms") == ""
		case c == '"' || c == '\\' || unicode.Is(unicode.Sc, c):
			literal.WriteString(taken)
		case c != '_' && c != '*':
			symbols.WriteRune(unicode.ToLower(c))
		}
	}
	if text := strings.Trim(literal.String(), " ()-\u00a0"); f.currency == "" && isCurrency(text) {
		f.currency = text
	}
	shape := strings.NewReplacer("general", "", "am/pm", "h", "a/p", "h", "e+", "", "e-", "").Replace(symbols.String())
	f.isTime = strings.ContainsAny(shape, "hs")
	f.isDate = strings.ContainsAny(shape, "yd") || strings.Contains(shape, "m") && !f.isTime && !f.isDuration
	f.isPercent = strings.Contains(shape, "%")
	if len(shape) > 1 && strings.Trim(shape, "0") == "" {
		f.digits = len(shape)
	}
	return f
}

// takeToken splits off a format's first token: a text in quotes or brackets, a character after a sign, or one character.
func takeToken(code []rune) (token string, rest []rune) {
	closing := map[rune]rune{'"': '"', '[': ']'}[code[0]]
	switch {
	case closing != 0:
		end := 1
		for end < len(code) && code[end] != closing {
			end++
		}
		return string(code[1:end]), code[min(end+1, len(code)):]
	case strings.ContainsRune(`\_*`, code[0]) && len(code) > 1:
		return string(code[1]), code[2:]
	}
	return string(code[0]), code[1:]
}

// isCurrency accepts a text such as €, R$ or CHF.
func isCurrency(text string) bool {
	if len(text) == 3 && strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		return true
	}
	isSymbol := func(c rune) bool { return unicode.Is(unicode.Sc, c) }
	return strings.ContainsFunc(text, isSymbol) && strings.TrimFunc(text, func(c rune) bool { return isSymbol(c) || 'A' <= c && c <= 'Z' && c != 'K' && c != 'M' }) == ""
}

// show writes a stored number as what it means.
func (f numberFormat) show(stored string, from1904 bool) string {
	value, err := strconv.ParseFloat(stored, 64)
	if err != nil || math.IsInf(value, 0) || math.IsNaN(value) {
		return stored
	}
	const lastDay = 2_958_466 // This is the first day of the year 10000.
	switch {
	case f.isDuration && math.Abs(value) < lastDay:
		return showDuration(value)
	case f.isTime && !f.isDate && math.Abs(value) < 1:
		return showDuration(value)
	case (f.isDate || f.isTime) && 0 <= value && value < lastDay:
		return showMoment(value, f.isTime, from1904)
	case f.isPercent:
		return showNumber(value*100) + "%"
	}
	text := stored // A whole number keeps all its digits, even more than a float has.
	if strings.Trim(stored, "-0123456789") != "" {
		text = showNumber(value)
	}
	if f.digits > len(text) && strings.Trim(text, "0123456789") == "" {
		text = strings.Repeat("0", f.digits-len(text)) + text
	}
	if f.currency != "" {
		text += " " + f.currency
	}
	return text
}

// showNumber rounds to Excel's 15 digits, which removes the noise of binary fractions.
func showNumber(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 14, 64), 64) // What was just formatted parses.
	if size := math.Abs(rounded); size != 0 && (size < 1e-9 || size >= 1e21) {
		return strconv.FormatFloat(rounded, 'e', -1, 64)
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

const millisecondsInDay = 24 * 60 * 60 * 1000

// showDuration writes days as hours, minutes and seconds.
func showDuration(days float64) string {
	length := int64(math.Round(math.Abs(days) * millisecondsInDay))
	text := fmt.Sprintf("%02d", length/3_600_000) + time.UnixMilli(length).UTC().Format(":04:05.999")
	if days < 0 {
		return "-" + text
	}
	return text
}

// showMoment writes a count of days as a date, with the time of day if the format or the number has one.
func showMoment(days float64, withTime, from1904 bool) string {
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	const falseLeapDay = 60 // Excel counts a 29 February 1900, which never was.
	if from1904 {
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	} else if days < falseLeapDay {
		epoch = epoch.AddDate(0, 0, 1)
	}
	elapsed := int64(math.Round(days * millisecondsInDay))
	moment := time.UnixMilli(epoch.UnixMilli() + elapsed).UTC()
	if withTime || elapsed%millisecondsInDay != 0 {
		return moment.Format("2006-01-02 15:04:05.999")
	}
	return moment.Format(time.DateOnly)
}
