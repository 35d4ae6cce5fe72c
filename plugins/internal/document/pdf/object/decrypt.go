package object

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/md5"
	"crypto/rc4"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"slices"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// emptyPassword is the empty password, padded as ISO 32000 prescribes.
const emptyPassword = "\x28\xbf\x4e\x5e\x4e\x75\x8a\x41\x64\x00\x4e\x56\xff\xfa\x01\x08" +
	"\x2e\x2e\x00\xb6\xd0\x68\x3e\x80\x2f\x0c\xa9\xfe\x64\x53\x69\x7a"

// method is a cipher, by the name that PDF gives it. Any other name means no encryption.
type method string

const (
	withRC4    method = "V2"
	withAES128 method = "AESV2"
	withAES256 method = "AESV3"
)

// decrypter opens a file whose user password is empty, as every viewer does without asking.
type decrypter struct {
	key              []byte
	strings, streams method
}

// unlock prepares decryption if the file is encrypted.
func (f *File) unlock() error {
	// The strings that describe the encryption are not encrypted.
	f.cipher = nil
	settings := f.trailer.Get("Encrypt")
	if settings.Kind != Dictionary {
		return nil
	}
	d := &decrypter{strings: withRC4, streams: withRC4}
	if settings.Get("V").Int() >= 4 {
		methodOf := func(use string) method {
			return method(settings.Get("CF").Get(settings.Get(use).Text()).Get("CFM").Text())
		}
		d.strings = methodOf("StrF")
		d.streams = methodOf("StmF")
	}
	if settings.Get("R").Int() >= 5 {
		d.key = modernKey(settings)
	} else {
		d.key = legacyKey(settings, f.trailer.Get("ID").At(0).Text())
	}
	if settings.Get("Filter").Text() != "Standard" || d.key == nil {
		return format.ErrEncrypted
	}
	f.cipher = d
	return nil
}

// legacyKey derives the key of revisions 2 to 4. It returns nil if the password is not empty.
func legacyKey(settings Value, fileID string) []byte {
	revision := settings.Get("R").Int()
	size := 5
	if version := settings.Get("V").Int(); version >= 4 {
		size = 16
	} else if version > 1 {
		size = max(5, min(settings.Get("Length").Int()/8, 16))
	}
	owner := settings.Get("O").Text()
	seed := []byte(emptyPassword + owner[:min(len(owner), 32)])
	seed = binary.LittleEndian.AppendUint32(seed, uint32(int64(settings.Get("P").Float())))
	seed = append(seed, fileID...)
	if revision >= 4 && settings.Get("EncryptMetadata").Is("false") {
		seed = append(seed, 0xff, 0xff, 0xff, 0xff)
	}
	sum := md5.Sum(seed)
	proof := []byte(emptyPassword)
	rounds := 1
	if revision >= 3 {
		for range 50 {
			sum = md5.Sum(sum[:size])
		}
		digest := md5.Sum([]byte(emptyPassword + fileID))
		proof = digest[:]
		rounds = 20
	}
	key := sum[:size]
	for round := range rounds {
		roundKey := slices.Clone(key)
		for i := range roundKey {
			roundKey[i] ^= byte(round)
		}
		applyRC4(roundKey, proof)
	}
	if !bytes.HasPrefix([]byte(settings.Get("U").Text()), proof) {
		return nil
	}
	return key
}

// modernKey derives the key of revisions 5 and 6. It returns nil if the password is not empty.
func modernKey(settings Value) []byte {
	revision := settings.Get("R").Int()
	user := []byte(settings.Get("U").Text())
	key := []byte(settings.Get("UE").Text())
	if len(user) < 48 || len(key) < 32 || !bytes.Equal(hashOfSalt(user[32:40], revision), user[:32]) {
		return nil
	}
	block, _ := aes.NewCipher(hashOfSalt(user[40:48], revision)) // The hash has the size of a key.
	cipher.NewCBCDecrypter(block, make([]byte, aes.BlockSize)).CryptBlocks(key[:32], key[:32])
	return key[:32]
}

// hashOfSalt is algorithm 2.B of ISO 32000-2 for the empty password.
func hashOfSalt(salt []byte, revision int) []byte {
	first := sha256.Sum256(salt)
	key := first[:]
	for round := 1; revision >= 6; round++ {
		mixed := bytes.Repeat(key, 64)
		block, _ := aes.NewCipher(key[:16]) // The size is right.
		cipher.NewCBCEncrypter(block, key[16:32]).CryptBlocks(mixed, mixed)
		choice := 0
		for _, b := range mixed[:16] {
			choice += int(b)
		}
		digest := sha256.New()
		switch choice % 3 {
		case 1:
			digest = sha512.New384()
		case 2:
			digest = sha512.New()
		}
		digest.Write(mixed)
		key = digest.Sum(nil)
		if round >= 64 && int(mixed[len(mixed)-1]) <= round-32 {
			break
		}
	}
	return key[:32]
}

// decrypt works in place.
func (d *decrypter) decrypt(m method, owner id, data []byte) []byte {
	switch m {
	case withRC4:
		applyRC4(d.keyOf(owner, ""), data)
	case withAES128:
		return decryptAES(d.keyOf(owner, "sAlT"), data)
	case withAES256:
		return decryptAES(d.key, data)
	}
	return data
}

func (d *decrypter) keyOf(owner id, salt string) []byte {
	name := []byte{byte(owner.number), byte(owner.number >> 8), byte(owner.number >> 16), byte(owner.generation), byte(owner.generation >> 8)}
	sum := md5.Sum(slices.Concat(d.key, name, []byte(salt)))
	return sum[:min(len(d.key)+5, len(sum))]
}

func applyRC4(key, data []byte) {
	stream, _ := rc4.NewCipher(key) // Every key here has from 5 to 16 bytes.
	stream.XORKeyStream(data, data)
}

func decryptAES(key, data []byte) []byte {
	block, err := aes.NewCipher(key)
	if err != nil || len(data) < 2*aes.BlockSize {
		return nil
	}
	text := data[aes.BlockSize : len(data)-len(data)%aes.BlockSize]
	cipher.NewCBCDecrypter(block, data[:aes.BlockSize]).CryptBlocks(text, text)
	if padding := int(text[len(text)-1]); padding <= aes.BlockSize {
		return text[:len(text)-padding]
	}
	return text
}
