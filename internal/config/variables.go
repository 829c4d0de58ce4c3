package config

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// variable matches ${NAME} and ${NAME:-default}. Any other $ is literal, as passwords hold them.
var variable = regexp.MustCompile(`\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)

func (r *report) expand(at place, text string) string {
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		name, fallback, hasFallback := strings.Cut(reference[len("${"):len(reference)-len("}")], ":-")
		value, isSet := os.LookupEnv(name)
		if value == "" && hasFallback {
			return fallback
		}
		if !isSet {
			r.add(at, "needs the environment variable "+name+", which is not set", "set it, or write ${"+name+":-default}")
		}
		return value
	})
}

var (
	afterUserName       = regexp.MustCompile(`^\w+://[^:/]*:[^@]*$`)
	afterPasswordOption = regexp.MustCompile(`[?&]password=[^&]*$`)
)

// expandURL is expand, but percent-encodes a variable that stands where the URL's password does.
func (r *report) expandURL(at place, text string) string {
	var done string
	for {
		span := variable.FindStringIndex(text)
		if span == nil {
			return strings.TrimSpace(done + text)
		}
		done += text[:span[0]]
		value := r.expand(at, text[span[0]:span[1]])
		text = text[span[1]:]
		if afterUserName.MatchString(done) && strings.Contains(text, "@") || afterPasswordOption.MatchString(done) {
			value = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		}
		done += value
	}
}

// filePath expands a path, and counts a relative one from the configuration file.
func (r *report) filePath(at place, written string) string {
	path := r.expand(at, written)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.path), path)
}
