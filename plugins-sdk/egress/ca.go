package egress

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// pemBlock is used in place of encoding/pem, which silently skips a block that
// is indented, damaged or joined to the one before it.
var pemBlock = regexp.MustCompile(`-----BEGIN ([A-Z0-9 ]+)-----([^-]*)(-----END)?`)

// ParseCA reads the certificates of a PEM bundle or a DER file. It refuses a
// file that holds a private key, so that none is stored by mistake.
func ParseCA(data []byte) (certs []*x509.Certificate, err error) {
	if certs, err := x509.ParseCertificates(data); err == nil && len(certs) > 0 {
		return certs, nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("read the certificate file: %w", err)
	}
	for i, block := range pemBlock.FindAllSubmatch(text, -1) {
		label := block[1]
		body := block[2]
		end := block[3]
		switch {
		case bytes.Contains(label, []byte("PRIVATE KEY")):
			return nil, errors.New("the file holds a private key: give a file with only the authority's certificate")
		case string(label) != "CERTIFICATE":
			return nil, fmt.Errorf("the file holds a %s block: give a file with only CERTIFICATE blocks", label)
		case end == nil:
			return nil, fmt.Errorf("certificate %d is cut off before its END line: export it again", i+1)
		}
		cert, err := parseBase64Certificate(body)
		if err != nil {
			return nil, fmt.Errorf("certificate %d is damaged (%w): export it again", i+1, err)
		}
		certs = append(certs, cert)
	}
	if len(certs) == 0 {
		return nil, errors.New("the file holds no certificate: give the authority's certificate in PEM or DER form")
	}
	return certs, nil
}

func parseBase64Certificate(body []byte) (*x509.Certificate, error) {
	der, err := base64.StdEncoding.AppendDecode(nil, bytes.Join(bytes.Fields(body), nil))
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// TLSConfig returns the settings for TLS to a host, which trust the policy's authorities and the system's.
func (p Policy) TLSConfig(host string) (*tls.Config, error) {
	roots, err := p.roots()
	if err != nil {
		return nil, err
	}
	return &tls.Config{ServerName: host, RootCAs: roots}, nil
}

// roots returns the authorities to trust. Nil stands for the system's alone,
// which are then loaded only if a TLS connection is made.
func (p Policy) roots() (*x509.CertPool, error) {
	if len(p.CAs) == 0 {
		return nil, nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("read the system's certificate authorities: %w", err)
	}
	for _, ca := range p.CAs {
		certs, err := ParseCA([]byte(ca))
		if err != nil {
			return nil, fmt.Errorf("read a private certificate authority: %w", err)
		}
		for _, cert := range certs {
			pool.AddCert(cert)
		}
	}
	return pool, nil
}
