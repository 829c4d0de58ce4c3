package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

// prints runs a command, and expects an exit code and some texts. Runs of spaces count as one.
func (s *shop) prints(code int, args string, texts ...string) string {
	s.t.Helper()
	result, err := s.program.Command(s.t.Context(), strings.Fields(args)...)
	require.NoError(s.t, err)
	output := result.Stdout + result.Stderr
	s.t.Logf("$ unstale %s\n%s", args, output)
	require.Equal(s.t, code, result.Code)
	output = regexp.MustCompile(` +`).ReplaceAllString(output, " ")
	for _, text := range texts {
		require.Contains(s.t, output, text)
	}
	require.NotContains(s.t, output, testserver.Password)
	return output
}

// printedFixes lists the statements in check's output that start with a verb.
func printedFixes(output, verb string) (statements []string) {
	for _, match := range regexp.MustCompile(`fix: (?:[a-z ]+: )*(`+verb+` .*)`).FindAllStringSubmatch(output, -1) {
		statements = append(statements, match[1])
	}
	return statements
}

func (s *shop) tellRedis(commands ...string) {
	s.t.Helper()
	for _, command := range commands {
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, word)
		}
		require.NoError(s.t, s.redis.Client.Do(s.t.Context(), args...).Err(), command)
	}
}

func TestCheckComparesRulesWithRowsAndKeys(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: borrowMySQL(t, version)})
		s.cache(productKey(1), "cat:7:list", "slug:a")
		s.prints(0, "check", "no problems and no warnings", "no triggers")
		require.NoDirExists(t, s.program.StateDir())

		s.tellRedis("UNLINK cat:7:list")
		s.cache(productKey(987654))
		output := s.prints(0, "check", `no key matches "cat:<cat>:list"`, "no row is behind 1 of 2 sampled keys")
		require.NotContains(t, output, "987654")

		s.exec("UPDATE p SET slug = 'b:c' WHERE id = 2")
		connections := testserver.Connections(s.mysql.URL(), s.redis.URL())
		wrong := "[[rule]]\ntable = 'shop.pp'\nkeys = ['x:<id>']\n[[rule]]\ntable = 'shop.p'\nkeys = ['y:<slugg>']\n[[rule]]\ntable = 'shop.t<n>'\nkeys = ['z:<id>']"
		require.NoError(t, s.program.WriteConfig(connections+shopRules+wrong))
		s.prints(2, "check", "<slug:any>", "there is no table shop.pp", `did you mean "slug"`, "matches no table", "3 problems")
	})
}

func TestCheckPrintsFixesThatWork(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, stock(version, "--binlog-format=STATEMENT"))})
		s.exec(`CREATE DATABASE other; CREATE TABLE other.parent (id INT PRIMARY KEY); CREATE TABLE other.joined (id INT, p INT);
			CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES other.parent (id) ON DELETE CASCADE);
			CREATE USER bare@'127.0.0.%' IDENTIFIED BY 'pw'; GRANT SELECT ON shop.child TO bare@'127.0.0.%'`)
		require.NoError(t, s.program.WriteConfig(testserver.Connections("mysql://bare:pw@"+s.mysql.Addr(), s.redis.URL())+shopRules+`
[[rule]]
table = "shop.child"
lookup = "SELECT j.id AS joined FROM other.joined j WHERE j.p = <id>"
keys = ["joined:<joined>"]`))
		output := s.prints(1, "check", "binlog_format = STATEMENT", "cannot see shop.p,", "cannot see other.joined", "cannot see the triggers of shop",
			"GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO 'bare'@'127.0.0.%'")
		if version != testserver.MySQL96 {
			require.Contains(t, output, "cannot see other.parent, which cascades into shop.child")
		}
		for _, fix := range printedFixes(output, "(?:GRANT|SET)") {
			statement, _, _ := strings.Cut(fix, " and add it")
			s.exec(statement)
		}
		s.prints(0, "check", "no problems")
		s.start()
	})
}

func TestCheckFindsTheRedisACLWithoutWriting(t *testing.T) {
	t.Parallel()
	const features = `
[notify]
stream = "events"
channel = "news"
expired = true
[[rule]]
table = "shop.p"
keys = ["fixed", "product:<id>:detail"]
hash_fields = [{ key = "prices", field = "<id>" }]
tag_sets = [{ key = "tag:<id>", member_prefix = "page:" }]
incr = ["version"]
ttl = "1h"`
	for _, version := range []testserver.RedisVersion{testserver.Redis62, testserver.Redis88} {
		t.Run(string(version), func(t *testing.T) {
			s := newShop(t, shopOptions{redis: testserver.NewRedis(t, testserver.RedisOptions{Version: version})})
			s.cache("fixed", productKey(1), "page:a")
			s.tellRedis("SADD tag:1 a", "HSET prices 1 9", "SET version 5", "ACL SETUSER app on >pw resetchannels +exists +multi +config|get")
			require.NoError(t, s.program.WriteConfig(testserver.Connections(s.mysql.URL(), "redis://app:pw@"+s.redis.Addr())+features))
			changes := func() string {
				return s.redis.Client.InfoMap(t.Context(), "persistence").Item("Persistence", "rdb_changes_since_last_save")
			}
			before := changes()
			require.NotEmpty(t, before)

			output := s.prints(1, "check", "+unlink", "+incr", "+xadd", "~product:*:detail", "~page:*", "~unstale:default:*", "&news", "notify-keyspace-events Ex")
			s.tellRedis(printedFixes(output, "(?:ACL|CONFIG)")...)
			s.tellRedis("ACL SETUSER app resetchannels")
			s.tellRedis(printedFixes(s.prints(1, "check", "lacks &__keyevent@0__:expired, &news"), "ACL")...)
			s.prints(0, "check", "every command and key")
			require.Equal(t, before, changes())

			s.tellRedis("ACL SETUSER app -multi -exists -config", "ACL LOG RESET")
			s.start()
			s.exec("TRUNCATE p")
			s.requireGone("fixed", productKey(1), "page:a")
			s.catchUp()
			s.stop()
			require.NotContains(t, s.program.Logs(), "NOPERM")
			s.prints(0, "check", "CONFIG GET is not allowed")
		})
	}
}

func TestCheckGoesOnPastFailures(t *testing.T) {
	t.Parallel()
	s := newShop(t, shopOptions{})
	port, err := testserver.FreePort(t.Context())
	require.NoError(t, err)
	down := testserver.Loopback(port)
	s.tellRedis("REPLICAOF " + strings.Replace(down, ":", " ", 1))
	require.NoError(t, os.WriteFile(s.program.StateDir(), nil, 0o600))
	require.NoError(t, s.program.WriteConfig(testserver.Connections("mysql://u@"+down, s.redis.URL())+shopRules))
	s.prints(1, "check", "connection refused", "it is a replica", "is not a folder", "3 problems")
}

func TestCheckReadsReplicasAndRetention(t *testing.T) {
	t.Parallel()
	testserver.EachMySQL(t, func(t *testing.T, version testserver.MySQLVersion) {
		s := newShop(t, shopOptions{mysql: testserver.NewMySQL(t, stock(version))})
		s.exec(`CREATE TABLE mysql.rds_configuration (name VARCHAR(100), value VARCHAR(100));
			INSERT INTO mysql.rds_configuration VALUES ('binlog retention hours', 2); GRANT SELECT ON mysql.rds_configuration TO unstale`)
		replica := testserver.NewReplica(t, s.mysql)
		require.NoError(t, replica.CatchUp(t.Context(), s.mysql))
		config := "[mysql]\nurl = '" + s.mysql.URL() + "'\nreplicas = ['" + replica.URL() + "']\n[redis]\nurl = '" + s.redis.URL() + "'\n"
		require.NoError(t, s.program.WriteConfig(config+shopRules))
		s.prints(0, "check", "it has caught up", "kept for only 2h", "rds_set_configuration")
		require.NoError(t, replica.Kill())
		s.prints(1, "check", "Replica at "+replica.Addr()+"\n FAIL")
	})
}
