package config

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"slices"
	"strings"
)

const encodePassword = "percent-encode any of / ? # % or a space in a password, or give it as ${VARIABLE} or in the password field"

// parseURL gives nil for a URL that it has reported. No message quotes the URL:
// in a malformed one, any part may be a piece of the password.
func (r *report) parseURL(at place, written, example string, schemes ...string) *url.URL {
	text := r.expandURL(at, written)
	scheme, _, _ := strings.Cut(text, "://")
	u, err := url.Parse(text)
	if err == nil {
		_, err = url.ParseQuery(u.RawQuery)
	}
	switch {
	case text == "":
		r.add(at, "is missing", "write one such as "+example)
	case scheme == text || !slices.Contains(schemes, strings.ToLower(scheme)):
		r.add(at, "does not start with "+strings.Join(schemes, ":// or ")+"://", "write one such as "+example)
	case err != nil, strings.Contains(text, "#"), u.Host != "" && strings.Contains(u.Path, "@"):
		r.add(at, "is not a valid URL", "follow "+example+", and "+encodePassword)
	case u.Port() != "" && !isPort(u.Port()):
		r.add(at, "has a port above 65535", "write one such as "+example)
	default:
		return u
	}
	return nil
}

// password gives the password that a section sets beside its URL, if any.
func (r *report) password(section place, s serverFields) string {
	if s.PasswordFile == "" {
		return r.expand(section.key("password"), s.Password)
	}
	at := section.key("password_file")
	if s.Password != "" {
		r.add(at, "is set together with password", "remove one of them")
	}
	return strings.TrimRight(r.readFile(at, s.PasswordFile), "\r\n")
}

// readFile leaves the path out of its errors, since a key is easily pasted in place of its path.
func (r *report) readFile(at place, written string) string {
	text, err := readText(r.filePath(at, written))
	if err != nil {
		r.add(at, "cannot be read: "+withoutPath(err), "give the path of a readable file; a relative one counts from the configuration file")
	}
	return text
}

func (r *report) tlsConfig(section place, f tlsFields) *tls.Config {
	config := &tls.Config{
		MinVersion: tls.VersionTLS12,
		ServerName: r.expand(section.key("tls_server_name"), f.ServerName),
	}
	if f.CA != "" {
		at := section.key("tls_ca")
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(r.readFile(at, f.CA))) {
			r.add(at, "holds no certificate", "name a PEM file with the authority's certificate")
		}
	}
	certAt, keyAt := section.key("tls_cert"), section.key("tls_key")
	switch {
	case f.Cert == "" && f.Key == "":
	case f.Key == "":
		r.add(certAt, "is set without tls_key", "set both")
	case f.Cert == "":
		r.add(keyAt, "is set without tls_cert", "set both")
	default:
		pair, err := tls.X509KeyPair([]byte(r.readFile(certAt, f.Cert)), []byte(r.readFile(keyAt, f.Key)))
		if err != nil && !r.faulty[keyAt] {
			r.add(certAt, "and tls_key are not a pair: "+err.Error(), "name PEM files with a certificate and its unencrypted key")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config
}
