package email

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestWhatIsComposedIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		subject := rapid.StringMatching(`a(=\?utf-8\?q\?b\?=|[ -~]|é|😀|x{500})*z`).Draw(t, "subject")
		text := rapid.StringMatching(`a([ -~]|\n|\n--|é|x{100})*z`).Draw(t, "text")
		name := rapid.StringMatching(`a[\w "';=%é😀*]{0,60}z`).Draw(t, "name")
		content := rapid.SliceOf(rapid.Byte()).Draw(t, "content")
		raw := (&Letter{Subject: subject, text: text, files: []file{{name, content}}}).Encode()
		assert.True(t, FitsSMTP(raw) && IsASCII(raw))

		mail, err := Parse(raw)
		require.NoError(t, err)
		read, err := mail.Read(1 << 20)
		require.NoError(t, err)
		assert.Equal(t, []string{subject, text, name}, []string{mail.Header.Text("Subject"), read.Body, read.Attachments[0].Name})
		attached, err := mail.Attachment("2")
		require.NoError(t, err)
		download, err := attached.Download()
		require.NoError(t, err)
		saved, err := io.ReadAll(download.Body)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(content, saved))
	})
}

func TestFileNames(t *testing.T) {
	for field, want := range map[string]string{
		`attachment; filename="a; \"b\".txt"; size=3`:                          `a; "b".txt`,
		`attachment;FILENAME = annual report.pdf`:                              "annual report.pdf",
		`attachment; filename="C:\dir\a.txt"`:                                  `C:\dir\a.txt`,
		`attachment; filename="100%25.txt"`:                                    "100%25.txt",
		`attachment; filename=plain.txt; filename*=koi8-r'ru'%F3%DE%A3%D4.txt`: "Счёт.txt",
		`attachment; filename*1*=%A9.txt; filename*0*=utf-8''caf%C3`:           "café.txt",
		`attachment; filename*0="=?utf-8?q?caf"; filename*1="=C3=A9?=.txt"`:    "café.txt",
		`attachment; filename="=?utf-8?q?a=0D=0Ab?="`:                          "a  b",
		"attachment; filename=caf\xe9.txt":                                     "café.txt",
	} {
		_, parameters := Header{"x": field}.Field("x")
		assert.Equal(t, want, FileName(parameters, nil), field)
	}
}

func TestBase64AsSendersWriteIt(t *testing.T) {
	for _, encoded := range []string{"SGVsbG8=", "SGVsbG8", "SGV s\r\n\tbG8=\r\n", "SA==\nZWxsbw==", "SG!Vs\x00bG8==="} {
		decoded, err := io.ReadAll(decodeTransfer(iotest.OneByteReader(strings.NewReader(encoded)), "BASE64"))
		require.NoError(t, err)
		assert.Equal(t, "Hello", string(decoded), encoded)
	}
}

func TestOnlyTheBccFieldsAreDropped(t *testing.T) {
	const mail = "BCC : a,\r\n\tb\r\nTo: c,\r\n d\r\nResent-Bcc: e\r\nbcc: f\r\n\r\nBcc: in the text\r\n"
	assert.Equal(t, "To: c,\r\n d\r\n\r\nBcc: in the text\r\n", string(WithoutBcc([]byte(mail))))
}

func FuzzParse(f *testing.F) {
	f.Add("Subject: =?utf-8?q?=FF?=\nContent-Type: multipart/digest; boundary=b\n\n--b\n\nContent-Transfer-Encoding: base64\n\nSGk\n--b\nContent-Type: a/b; name*0*=x''%\n\n--b--")
	f.Add("Content-Type: text/html; charset=utf-16\nContent-Transfer-Encoding: quoted-printable\n\n<p>=\n=FF")
	f.Fuzz(func(t *testing.T, raw string) {
		mail, err := Parse([]byte(raw))
		if err != nil {
			return
		}
		content, err := mail.Read(1000)
		require.NoError(t, err)
		assert.True(t, utf8.ValidString(content.Body+mail.Header.Text("Subject")))
		for _, attached := range content.Attachments {
			assert.True(t, utf8.ValidString(attached.Name+attached.Type))
			file, err := mail.Attachment(attached.Part)
			require.NoError(t, err)
			_, err = file.Readable()
			assert.True(t, err == nil || strings.Contains(err.Error(), "quotedprintable") || errors.Is(err, io.ErrUnexpectedEOF), err)
		}
		assert.Empty(t, ParseHeader(WithoutBcc([]byte(raw))).Get("Bcc"))
	})
}
