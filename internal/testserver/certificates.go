package testserver

import (
	"testing"

	"github.com/mdelapenya/tlscert"
)

// Certificates are the PEM files of a private authority, of a server at
// localhost and 127.0.0.1, and of a client.
type Certificates struct {
	CA                    string
	ServerCert, ServerKey string
	ClientCert, ClientKey string
}

// NewCertificates makes a new authority whose files end with the test.
func NewCertificates(tb testing.TB) Certificates {
	tb.Helper()
	dir := tb.TempDir()
	issue := func(name string, authority *tlscert.Certificate) *tlscert.Certificate {
		request := tlscert.NewRequest("localhost,127.0.0.1")
		request.Name, request.SubjectCommonName, request.ParentDir = name, name, dir
		request.Parent, request.IsCA = authority, authority == nil
		certificate, err := tlscert.SelfSignedFromRequestE(request)
		if err != nil {
			tb.Fatal(err)
		}
		return certificate
	}
	ca := issue("authority", nil)
	server, client := issue("server", ca), issue("client", ca)
	return Certificates{ca.CertPath, server.CertPath, server.KeyPath, client.CertPath, client.KeyPath}
}
