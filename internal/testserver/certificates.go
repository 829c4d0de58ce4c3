package testserver

import (
	"errors"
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

// MakeCertificates makes a new authority, with its files in dir.
func MakeCertificates(dir string) (Certificates, error) {
	var errs []error
	issue := func(name string, authority *tlscert.Certificate) *tlscert.Certificate {
		request := tlscert.NewRequest("localhost,127.0.0.1")
		request.Name, request.SubjectCommonName, request.ParentDir = name, name, dir
		request.Parent, request.IsCA = authority, authority == nil
		certificate, err := tlscert.SelfSignedFromRequestE(request)
		errs = append(errs, err)
		return certificate
	}
	ca := issue("authority", nil)
	server, client := issue("server", ca), issue("client", ca)
	if err := errors.Join(errs...); err != nil {
		return Certificates{}, err
	}
	return Certificates{ca.CertPath, server.CertPath, server.KeyPath, client.CertPath, client.KeyPath}, nil
}

// NewCertificates makes a new authority whose files end with the test.
func NewCertificates(tb testing.TB) Certificates {
	tb.Helper()
	certificates, err := MakeCertificates(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	return certificates
}
