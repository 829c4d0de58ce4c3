package config

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/text/encoding/unicode"

	"unstale/mapping"
)

const (
	mysqlText = "[mysql]\nurl = 'mysql://me@db'\n"
	redisText = "[redis]\nurl = 'redis://cache'\n"
	ruleText  = "[[rule]]\ntable = 'shop.p'\nkeys = ['p:<id>']\n"
	minimal   = mysqlText + redisText + ruleText
)

// write makes a rules.toml, beside the further files given as names and contents.
func write(t *testing.T, text string, others ...string) string {
	t.Helper()
	t.Setenv("UNSTALE_STATE_DIR", "")
	dir := t.TempDir()
	files := append([]string{"rules.toml", text}, others...)
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "rules.toml")
}

func load(t *testing.T, text string, others ...string) *Config {
	t.Helper()
	c, err := Load(write(t, text, others...))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	c := load(t, minimal)
	equal(t, *c, Config{
		Path: c.Path, Name: "default", StateDir: filepath.Join(filepath.Dir(c.Path), ".unstale"),
		RepeatAfter: []time.Duration{time.Second}, SweepRate: 100000,
		MySQL:   MySQL{Network: "tcp", Address: "db:3306", User: "me"},
		Targets: []Redis{{Name: "default", URL: "redis://cache"}},
		Notify:  Notify{StreamLength: 100000},
		Rules:   []mapping.Rule{{Table: mapping.Names{"shop.p"}, Keys: []string{"p:<id>"}, Line: 5}},
	})
}

func TestSettings(t *testing.T) {
	t.Setenv("DB_HOST", "[::1]")
	c := load(t, `name = "eu-1"
repeat_after = ["5s", "250ms", "5s"]
on_gap = "stop"
http.listen = ":${UNSET_PORT:-9337}"
[mysql]
url = "mysql://me:old@${DB_HOST}:3307/shop"
password_file = "secret"
server_id = 4294967295
time_zone = "-03:30"
replicas = ["mysql://r1", "mysql://you:@r2", "mysql://localhost?socket=/run/my.sock"]
[redis]
url = "rediss://:s@a:26379/2?master_name=m&addr=b:26379"
password = "pa$$w$ord${"
[targets.z]
url = "redis://a:7000?addr=b:7000"
[targets.a]
url = "unix:///run/redis@1.sock?db=1"
prefix = ":1:"
`+ruleText, "secret", " new \r\n")
	equal(t, c.RepeatAfter, []time.Duration{250 * time.Millisecond, 5 * time.Second})
	equal(t, c.StopOnGap, true)
	equal(t, c.Listen, ":9337")
	equal(t, c.ServerID, 4294967295)
	equal(t, time.Unix(0, 0).In(c.TimeZone).Format("15:04"), "20:30")
	equal(t, c.MySQL, MySQL{"tcp", "[::1]:3307", "me", " new ", nil})
	equal(t, c.Replicas, []MySQL{
		{"tcp", "r1:3306", "me", " new ", nil},
		{"tcp", "r2:3306", "you", "", nil},
		{"unix", "/run/my.sock", "me", " new ", nil},
	})
	equal(t, c.Targets[0].Password, "pa$$w$ord${")
	equal(t, c.Targets[0].TLS.ServerName, "")
	equal(t, c.Targets[1], Redis{Name: "a", URL: "unix:///run/redis@1.sock?db=1", Prefix: ":1:"})
	equal(t, c.Targets[2].Name, "z")
}

func TestNoRepeat(t *testing.T) {
	equal(t, len(load(t, "repeat_after = []\n"+minimal).RepeatAfter), 0)
}

func TestStateDirFromEnvironment(t *testing.T) {
	path := write(t, "state_dir = '${UNSET_DIR}'\n"+minimal)
	t.Setenv("UNSTALE_STATE_DIR", "/var/lib/unstale")
	c, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, c.StateDir, "/var/lib/unstale")
}

func TestMySQLTLS(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	c := load(t, mysqlText+`tls_ca = "cert"
tls_cert = "cert"
tls_key = "key"
replicas = ["mysql://r1", "mysql://r2?tls=false", "mysql://r3?tls_server_name=other"]
`+redisText+ruleText,
		"cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	equal(t, c.MySQL.TLS.ServerName, "db")
	equal(t, c.Replicas[0].TLS.ServerName, "r1")
	equal(t, len(c.Replicas[0].TLS.Certificates), 1)
	if _, err := server.Certificate().Verify(x509.VerifyOptions{Roots: c.Replicas[0].TLS.RootCAs}); err != nil {
		t.Error(err)
	}
	equal(t, c.Replicas[1].TLS, nil)
	equal(t, c.Replicas[2].TLS.ServerName, "other")
}

func TestAnyPasswordFitsInAURLThroughAVariable(t *testing.T) {
	const password = `p@ss:/?#%41 +&=$[é]`
	t.Setenv("SECRET", password)
	t.Setenv("HOST", "h:1")
	c, err := FromURLs("mysql://me:${SECRET}@${HOST}", "redis://:${SECRET}@${HOST}?master_name=m&password=${SECRET}")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, c.MySQL, MySQL{"tcp", "h:1", "me", password, nil})
	options, err := redis.ParseFailoverURL(c.Targets[0].URL)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, [2]string{options.SentinelPassword, options.Password}, [2]string{password, password})
}

func TestWindowsFiles(t *testing.T) {
	crlf := strings.ReplaceAll("# café\n"+minimal, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{crlf, "\ufeff" + crlf, utf16} {
		equal(t, load(t, text).Rules[0].Line, 6)
	}
}

func TestEachMistakeGivesOneError(t *testing.T) {
	inMySQL := func(line string) string { return mysqlText + line + "\n" + redisText + ruleText }
	inRedis := func(line string) string { return mysqlText + redisText + line + "\n" + ruleText }
	for _, test := range []struct{ text, want string }{
		{"nmae = 'x'\n" + minimal, `:1: nmae is an unknown field; did you mean "name"?`},
		{"[mysql]\nURL = 'mysql://me@db'\n" + redisText + ruleText, `:2: mysql.URL is an unknown field; did you mean "url"?`},
		{strings.Replace(minimal, "[[rule]]", "[[rules]]", 1), `:5: rules is an unknown field; did you mean "rule"?`},
		{minimal + "[[rule]]\ntable = 'a.b'\nkey = ['k']\n" + ruleText, `:10: rule.key is an unknown field; did you mean "keys"?`},
		{minimal + "hash_fields = [{key = 'k', feild = 'f'}]", `:8: rule.hash_fields.feild is an unknown field; did you mean "field"?`},
		{minimal + "on_gap = 'stop'", ":8: rule.on_gap is an unknown field; move it to the top"},
		{minimal + "ttl = 3600", ":8: rule.ttl has the wrong type; write a duration"},
		{minimal + "ttl = '1 day'", ":8: rule.ttl has the wrong type; write a duration"},
		{minimal + "patterns = 'a:*'", ":8: rule.patterns has the wrong type; write a list"},
		{minimal + "[[rule]]\ntable = 'a.b'\nkeys = ['k:<id']", ":8: rule "},
		{strings.Replace(minimal, "[[rule]]", "[rule]", 1), ":5: rule has the wrong type; write [[rule]]"},
		{"mysql = 'mysql://me@db'\n" + redisText + ruleText, ":1: mysql has the wrong type; write a section"},
		{mysqlText + redisText, ": rule is missing"},
		{mysqlText + ruleText, ": redis.url is missing"},
		{minimal + "ttl\u00a0= '1h'", ":8: there is a no-break"},
		{"name = '../x'\n" + minimal, ":1: name is not a usable name"},
		{"on_gap = 'halt'\n" + minimal, `:1: on_gap cannot be "halt"`},
		{"repeat_after = [1]\n" + minimal, ":1: repeat_after has the wrong type"},
		{"repeat_after = ['0s']\n" + minimal, ":1: repeat_after has a delay"},
		{"sweep_rate = 0\n" + minimal, ":1: sweep_rate is less than 1"},
		{"http.listen = '9337'\n" + minimal, ":1: http.listen is not a host and a port"},
		{"notify.expired = true\n" + minimal, ":1: notify.expired has nowhere"},
		{"targets.default.url = 'redis://x'\n" + minimal, ":1: targets.default takes the name"},
		{inMySQL("password = '${UNSET_SECRET}'"), ":3: mysql.password needs the environment variable UNSET_SECRET"},
		{inMySQL("password_file = 'none'"), ":3: mysql.password_file cannot be read: no such file"},
		{inMySQL("password_file = 'rules.toml'\npassword = 'x'"), ":3: mysql.password_file is set together"},
		{inMySQL("server_id = -1"), ":3: mysql.server_id is out of range"},
		{inMySQL("time_zone = 'Mars'"), `:3: mysql.time_zone cannot be "Mars"`},
		{inMySQL("tls_ca = 'rules.toml'"), ":3: mysql.tls_ca holds no certificate"},
		{inMySQL("tls_cert = 'rules.toml'"), ":3: mysql.tls_cert is set without tls_key"},
		{inMySQL("replicas = ['r1:3306']"), ":3: mysql.replicas does not start with mysql://"},
		{inMySQL("replicas = ['mysql://r1?ssl=1']"), ":3: mysql.replicas has an unknown option"},
		{inRedis("tls_server_name = 'x'"), ":4: redis.url does not use the TLS settings"},
		{inRedis("url = 'redis://again'"), ":5: this name is set twice"},
		{strings.Replace(minimal, "cache", "cache/x", 1), ":4: redis.url is not accepted: invalid database number"},
		{strings.Replace(minimal, "cache", "cache/1?addr=b:1", 1), ":4: redis.url is not accepted: a Cluster has only database 0"},
		{strings.Replace(minimal, "me@", "", 1), ":2: mysql.url names no user"},
	} {
		path := write(t, test.text)
		_, err := Load(path)
		if _, ok := errors.AsType[*Error](err); !ok || !strings.HasPrefix(err.Error(), path+test.want) || len(unjoin(err)) != 1 {
			t.Errorf("got  %v\nwant %s", err, test.want)
		}
	}
}

func TestAllMistakesComeInOneRun(t *testing.T) {
	_, err := Load(write(t, "sweep_rate = 'x'\n[mysql]\nurl = 'db'\n"+redisText+"prefx = ''\n[[rule]]\ntable = 'a.b'\nkeys = ['k:<id']\n"+ruleText+"ttl = 1\n"))
	var lines []int
	for _, one := range unjoin(err) {
		e, _ := errors.AsType[*Error](one)
		lines = append(lines, e.Line)
	}
	equal(t, lines, []int{1, 3, 6, 7, 13})
}

func TestMissingFileSuggestsInit(t *testing.T) {
	_, err := Load(filepath.Join(t.TempDir(), "rules.toml"))
	if e, ok := errors.AsType[*Error](err); !ok || !strings.Contains(e.Fix, "unstale init") {
		t.Errorf("got %v", err)
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	texts := []string{
		"[mysql]\npassword = hush",
		"[mysql]\npassword = \"a\\uhush\"",
		"[mysql]\npassword = ['hush']",
		"[mysql]\npasword = 'hush'",
		"[mysql]\npassword_file = 'hush'",
		"[mysql]\nurl = 'me:hush@tcp(db:3306)/shop'",
		"[redis]\nurl = 'redis://a?master_name=m&password=x&hush'",
		"[redis]\nurl = 'redis://a/0,password=hush'",
	}
	for _, password := range []string{"hush/hush", "hush%hush", "hush hush", "1#hush", "1?hush", "1/hush", "x@y/hush", "x@y?hush"} {
		texts = append(texts,
			fmt.Sprintf("[mysql]\nurl = 'mysql://me:%s@db'", password),
			fmt.Sprintf("[redis]\nurl = 'redis://:%s@cache/0'", password))
	}
	for _, text := range texts {
		_, err := Load(write(t, text))
		if err == nil || strings.Contains(err.Error(), "hush") || !strings.Contains(err.Error(), "rules.toml:2: ") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestLocate(t *testing.T) {
	other := errors.New("timeout")
	err := (&Config{Path: "r.toml"}).Locate(errors.Join(
		&mapping.Problem{Line: 3, Rule: "a.b", Cause: "no column x", Fix: "use y"},
		errors.Join(other, &mapping.Problem{Line: 9, Rule: "a.c", Cause: "no table", Fix: "make it"})))
	equal(t, err.Error(), "r.toml:3: rule a.b: no column x; use y\ntimeout\nr.toml:9: rule a.c: no table; make it")
	equal(t, errors.Is(err, other), true)
	equal(t, (&Config{}).Locate(nil), nil)
}

func TestReferenceExampleLoads(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("MYSQL_PASSWORD", "x")
	load(t, string(regexp.MustCompile("(?s)```toml\n(.*?)```").FindSubmatch(page)[1]))
}
