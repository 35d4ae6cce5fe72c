package font

import (
	"strings"
	"unicode/utf16"

	"golang.org/x/text/encoding/charmap"
)

// Each of these encodings lists the characters of the codes from 32 to 255, with NUL for none.
const (
	standardEncoding = " !\"#$%&’()*+,-./0123456789:;<=>?" +
		"@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_" +
		"‘abcdefghijklmnopqrstuvwxyz{|}~\x00" +
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"\x00¡¢£⁄¥ƒ§¤'“«‹›ﬁﬂ\x00–†‡·\x00¶•‚„”»…‰\x00¿" +
		"\x00`´ˆ˜¯˘˙¨\x00˚¸\x00˝˛ˇ—\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"\x00Æ\x00ª\x00\x00\x00\x00ŁØŒº\x00\x00\x00\x00\x00æ\x00\x00\x00ı\x00\x00łøœß\x00\x00\x00\x00"
	symbolEncoding = " !∀#∃%&∋()∗+,−./0123456789:;<=>?" +
		"≅ΑΒΧ∆ΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_" +
		"\x00αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼\x00" +
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…\x00\x00↵" +
		"ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇\x00\x00\x00∏√⋅¬∧∨⇔⇐⇑⇒⇓" +
		"◊〈\x00\x00\x00∑\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00〉∫⌠\x00⌡\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	dingbatsEncoding = " ✁✂✃✄☎✆✇✈✉☛☞✌✍✎✏✐✑✒✓✔✕✖✗✘✙✚✛✜✝✞✟" +
		"✠✡✢✣✤✥✦✧★✩✪✫✬✭✮✯✰✱✲✳✴✵✶✷✸✹✺✻✼✽✾✿" +
		"❀❁❂❃❄❅❆❇❈❉❊❋●❍■❏❐❑❒▲▼◆❖◗❘❙❚❛❜❝❞\x00" +
		"❨❩❪❫❬❭❮❯❰❱❲❳❴❵\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"\x00❡❢❣❤❥❦❧♣♦♥♠①②③④⑤⑥⑦⑧⑨⑩❶❷❸❹❺❻❼❽❾❿" +
		"➀➁➂➃➄➅➆➇➈➉➊➋➌➍➎➏➐➑➒➓➔→↔↕➘➙➚➛➜➝➞➟" +
		"➠➡➢➣➤➥➦➧➨➩➪➫➬➭➮➯\x00➱➲➳➴➵➶➷➸➹➺➻➼➽➾\x00"
)

// documentEncoding lists the codes from 128 to 160 of PDFDocEncoding, whose other codes are those of Latin-1.
const documentEncoding = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\ufffd€"

func tableOf(encoding string) *[256]string {
	var texts [256]string
	for i, r := range []rune(encoding) {
		if r != 0 {
			texts[' '+i] = string(r)
		}
	}
	return &texts
}

func tableOfCharmap(encoding *charmap.Charmap) *[256]string {
	var texts [256]string
	for code := int(' '); code < len(texts); code++ {
		texts[code] = string(encoding.DecodeByte(byte(code)))
	}
	texts['\t'], texts['\n'], texts['\r'] = " ", " ", " "
	return &texts
}

// Text decodes a string that no font shows, such as the value of a form's field.
func Text(encoded string) string {
	if units, isUTF16 := strings.CutPrefix(encoded, "\xfe\xff"); isUTF16 {
		return Clean(string(utf16.Decode(unitsOf(units))))
	}
	if text, isUTF8 := strings.CutPrefix(encoded, "\xef\xbb\xbf"); isUTF8 {
		return Clean(text)
	}
	special := []rune(documentEncoding)
	var text strings.Builder
	for _, b := range []byte(encoded) {
		if 128 <= b && b <= 160 {
			text.WriteRune(special[b-128])
		} else {
			text.WriteRune(rune(b))
		}
	}
	return Clean(text.String())
}
