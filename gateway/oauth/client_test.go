package oauth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/gateway/oauth/oauthtest"
)

const documentURL = "https://patchbay.example/client.json"

func TestIdentityOrder(t *testing.T) {
	r, _ := protected(t, oauthtest.Options{}, Config{ClientID: oauthtest.ClientID, ClientSecret: oauthtest.ClientSecret, MetadataURL: documentURL})
	assert.Equal(t, oauthtest.ClientID, r.signIn().Get("client_id"))

	r, _ = protected(t, oauthtest.Options{}, Config{MetadataURL: documentURL})
	assert.Equal(t, documentURL, r.signIn().Get("client_id"))

	r, as := protected(t, withMetadata("client_id_metadata_document_supported", false), Config{MetadataURL: documentURL})
	r.signIn()
	assert.Equal(t, 1, as.Counts().Registrations)

	r, _ = protected(t, withMetadata("registration_endpoint", nil), Config{})
	assert.ErrorContains(t, r.beginError(), "redirect URI "+redirectURI+", and give its client id")
}

func TestApplicationType(t *testing.T) {
	assert.Equal(t, "web", describeClient("https://patchbay.example/callback").ApplicationType)
	assert.Equal(t, "native", describeClient(redirectURI).ApplicationType)
}

func TestRegisteredAuthMethods(t *testing.T) {
	for _, method := range []string{authNone, authBasic, authPost} {
		r, as := protected(t, oauthtest.Options{AuthMethod: method}, Config{})
		r.signIn()
		as.ExpireAccessTokens()
		require.NoError(t, r.call(), method)
		assert.Equal(t, 1, as.Counts().Exchanges)
	}
}

func TestForgottenRegistrationIsReplaced(t *testing.T) {
	t.Run("seen at the token endpoint", func(t *testing.T) {
		r, as := protected(t, oauthtest.Options{}, Config{})
		r.signIn()
		as.ForgetClients()
		as.ExpireAccessTokens()
		requireReason(t, Expired, r.call())
		r.signIn()
	})
	t.Run("seen only in the browser", func(t *testing.T) {
		r, as := protected(t, oauthtest.Options{}, Config{})
		r.signIn()
		as.ForgetClients()
		require.NoError(t, r.beginError())
		r.signIn()
	})
}

func TestServerMovesToAnotherIssuer(t *testing.T) {
	first, second := oauthtest.New(t, oauthtest.Options{}), oauthtest.New(t, oauthtest.Options{})
	var current atomic.Pointer[oauthtest.Server]
	current.Store(first)
	resource := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { current.Load().Protect(echo).ServeHTTP(w, r) }))
	registered := newRig(t, Config{Resource: resource})
	given := newRig(t, Config{Resource: resource, ClientID: oauthtest.ClientID, ClientSecret: oauthtest.ClientSecret, ClientCredentials: true})
	registered.signIn()
	require.NoError(t, given.call())

	current.Store(second)
	require.ErrorContains(t, given.call(), "its client id belongs to")
	edited := given.config
	edited.Resource += "/v2"
	require.ErrorContains(t, given.restart(edited).call(), "its client id belongs to")
	requireReason(t, TokenRejected, registered.call())
	assert.Zero(t, second.Counts().ClientCredentials+second.Counts().Refreshes)

	registered.signIn()
	require.NoError(t, registered.call())
	assert.Equal(t, 1, second.Counts().Registrations)
}

func TestPrivateKeyJWT(t *testing.T) {
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	ecKey, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	require.NoError(t, err)
	_, edKey, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	for _, key := range []crypto.Signer{rsaKey, ecKey, edKey} {
		der, err := x509.MarshalPKCS8PrivateKey(key)
		require.NoError(t, err)
		text := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
		r, _ := protected(t, oauthtest.Options{AuthMethod: authJWT, PublicKey: key.Public()},
			Config{ClientID: oauthtest.ClientID, PrivateKey: "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), ClientCredentials: true})
		require.NoError(t, r.call(), "%T", key)
	}
}

func TestTokenErrorsHoldNoSecrets(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusBadGateway} {
		for _, format := range []string{`{"error":"invalid_request","error_description":%q}`, "<p>%s"} {
			endpoint := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(status)
				fmt.Fprintf(w, format, r.PostFormValue("client_secret")+" "+r.PostForm.Encode()+" "+r.Header.Get("Authorization"))
			}))
			_, err := newRig(t, Config{ClientID: "id", ClientSecret: "hunter2/+", ClientCredentials: true, TokenURL: endpoint}).Token(t.Context())
			require.Error(t, err)
			assert.NotContains(t, err.Error(), "hunter2")
			assert.NotContains(t, err.Error(), "aWQ6aHVudGVy") // id:hunter
		}
	}
}

func TestValidate(t *testing.T) {
	for want, config := range map[string]Config{
		"need a client id":      {ClientSecret: "s"},
		"not both":              {ClientID: "c", ClientSecret: "s", PrivateKey: "k"},
		"need a client secret":  {ClientID: "c", ClientCredentials: true},
		"give both":             {ClientID: "c", TokenURL: "https://as.example/token"},
		"in PEM form":           {ClientID: "c", PrivateKey: "k"},
		"must be an https URL":  {ClientID: "c", AuthURL: "https://as.example/", TokenURL: "http://as.example/token"},
		"not an http or https ": {Resource: "ftp://mcp.example"},
	} {
		assert.ErrorContains(t, config.Validate(), want)
	}
}
