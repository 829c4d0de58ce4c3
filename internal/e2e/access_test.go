package e2e

import (
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unstale/internal/testserver"
)

const everyFeature = `
[notify]
stream = "cache:invalidate"
channel = "cache:invalidate"
expired = true

[[rule]]
table = "shop.p"
keys = ["product:<id>:detail", "product:{<id>}:a", "product:{<id>}:b"]
hash_fields = [{ key = "product:names", field = "<id>" }]
tag_sets = [{ key = "product:tag:<id>", member_prefix = "product:page:" }]
incr = ["product:version"]
ttl = "10s"
`

// TestEveryRedis runs each kind of server through every action and back in time, with the manual's ACL.
func TestEveryRedis(t *testing.T) {
	t.Parallel()
	topologies := map[string]func(*testing.T, testserver.RedisVersion) topology{"alone": alone, "sentinel": behindSentinel, "cluster": clustered}
	for _, version := range []testserver.RedisVersion{testserver.Redis88, testserver.Redis62, testserver.Valkey} {
		for name, start := range topologies {
			t.Run(string(version)+"/"+name, func(t *testing.T) {
				t.Parallel()
				top := withLeastRights(t, start(t, version))
				s := newShopOn(t, top, "protect = [\"product:9:*\"]\n"+everyFeature)
				s.start()
				s.checkEveryAction()
				require.NotContains(t, s.program.Logs(), `"level":"error"`)

				s.stop()
				require.NoError(t, s.program.WriteConfig(quickRepeat+testserver.Connections(s.mysql.URL(), top.url)+shopRules))
				s.start()
				s.checkReplay(top, false)
				s.checkReplay(top, true)
				for _, secret := range []string{"product:", "{1}", redisUserPassword} {
					require.NotContains(t, s.program.Logs(), secret)
				}
			})
		}
	}
}

func (s *shop) checkEveryAction() {
	s.t.Helper()
	protected, tagged := productKey(9), []string{"product:{1}:a", "product:{1}:b", "product:{2}:a"}
	pages := []string{"product:page:a", "product:page:b", "product:page:c"}
	foreign := []string{protected, "product:x:detail", "product:1:detail:more"}
	s.cache(productKeys(1, shopProducts)...)
	s.cache(append(append(tagged, pages...), foreign...)...)
	s.do("HSET product:names 1 a 60 b other c")
	s.do("SADD product:tag:1 a")
	s.do("ZADD product:tag:2 1 b")
	s.do("SADD product:tag:60 c")

	s.updateProducts(1, 30)
	s.catchUp()
	require.Equal(s.t, []string{protected}, s.cached(productKeys(1, 30)...))
	require.NoError(s.t, s.gone(append(tagged, pages[:2]...)...))
	s.requireKept(append(productKeys(31, shopProducts), pages[2])...)
	require.EqualValues(s.t, 2, s.number("HLEN product:names"))
	version := s.number("GET product:version")
	s.requireExpiring(productKey(shopProducts))

	s.do("SET product:1000:detail brief PX 1")
	s.awaitEntries("expired", "product:1000:detail", 1)

	s.exec("TRUNCATE p")
	s.catchUp()
	require.NoError(s.t, s.gone(append(productKeys(10, shopProducts), pages...)...))
	s.requireKept(foreign...)
	require.EqualValues(s.t, 1, s.number("HLEN product:names"))
	require.Greater(s.t, s.number("GET product:version"), version)

	insert, _ := insertProducts(1, 1, shopProducts)
	s.exec(insert)
}

const redisUserPassword = "s3cret-of-the-acl"

// withLeastRights makes the user that docs/operations.md describes, and connects as it.
func withLeastRights(t *testing.T, top topology) topology {
	t.Helper()
	manual, err := os.ReadFile("../../docs/operations.md")
	require.NoError(t, err)
	command := regexp.MustCompile("ACL SETUSER unstale [^`]*").Find(manual)
	var words []any
	for word := range strings.FieldsSeq(strings.NewReplacer("PASSWORD", redisUserPassword, "'", "", `\`, "").Replace(string(command))) {
		words = append(words, word)
	}
	for _, node := range top.nodes {
		require.NoError(t, node.Client.Do(t.Context(), words...).Err())
		require.NoError(t, node.Client.ConfigSet(t.Context(), "notify-keyspace-events", "Ex").Err())
		require.NoError(t, node.Client.ConfigRewrite(t.Context()).Err())
	}
	u, err := url.Parse(top.url)
	require.NoError(t, err)
	if u.Query().Has("master_name") {
		u.RawQuery += "&username=unstale&password=" + redisUserPassword
	} else {
		u.User = url.UserPassword("unstale", redisUserPassword)
	}
	top.url = u.String()
	return top
}

func TestRefusedKeyIsRetriedAndNotLogged(t *testing.T) {
	t.Parallel()
	top := withLeastRights(t, alone(t, testserver.Redis88)) // which leaves out slug:*
	s := newShopOn(t, top, "")
	s.start()
	s.cache("slug:reset-token", productKey(2))
	s.exec("UPDATE p SET slug = 'reset-token' WHERE id = 1")
	s.eventually(func() error { return s.logged("NOPERM", "unstale check") })

	s.do("ACL SETUSER unstale ~slug:* ~cat:*")
	s.catchUp()
	require.NoError(t, s.gone("slug:reset-token"))
	s.requireKept(productKey(2))
	require.NotContains(t, s.program.Logs(), "reset-token")
}

func TestRedisOverTLS(t *testing.T) {
	t.Parallel()
	certs := testserver.NewCertificates(t)
	port, err := testserver.FreePort(t.Context())
	require.NoError(t, err)
	s := newShop(t, shopOptions{redis: testserver.NewRedis(t, testserver.RedisOptions{Args: []string{
		"--tls-port", strconv.Itoa(port), "--tls-ca-cert-file", certs.CA, "--tls-cert-file", certs.ServerCert, "--tls-key-file", certs.ServerKey,
	}})})
	configure := func(fields string) {
		connections := testserver.Connections(s.mysql.URL(), "rediss://"+testserver.Loopback(port))
		require.NoError(t, s.program.WriteConfig(quickRepeat+connections+fields+shopRules))
	}
	authority := fmt.Sprintf("tls_ca = %q\n", certs.CA)

	configure("")
	requireOneMessage(t, s.refusal(), "tls_ca")
	configure(authority + `tls_server_name = "another.example"`)
	requireOneMessage(t, s.refusal(), "tls_server_name")
	configure(authority)
	requireOneMessage(t, s.refusal(), "tls_cert")

	configure(authority + fmt.Sprintf("tls_cert = %q\ntls_key = %q\n", certs.ClientCert, certs.ClientKey))
	s.start()
	s.requireExactUpdate()
}

func TestClusterOverTLS(t *testing.T) {
	t.Parallel()
	ctx, certs := t.Context(), testserver.NewCertificates(t)
	c := testserver.NewCluster(t, testserver.ClusterOptions{})
	top := topologyOf(t, c)
	// Each node keeps its plain port too, so the program has to pick the right one of two.
	for _, node := range c.Nodes() {
		port, err := testserver.FreePort(ctx)
		require.NoError(t, err)
		require.NoError(t, node.Client.Do(ctx, "CONFIG", "SET", "tls-port", port, "tls-auth-clients", "no",
			"tls-cert-file", certs.ServerCert, "tls-key-file", certs.ServerKey).Err())
		top.url = "rediss://" + testserver.Loopback(port)
	}
	require.NoError(t, testserver.Until(ctx, func() error {
		for _, node := range c.Nodes() {
			if shards := node.Client.Do(ctx, "CLUSTER", "SHARDS").String(); strings.Count(shards, "tls-port") < len(c.Shards) {
				return fmt.Errorf("a TLS port is not yet known: %s", shards)
			}
		}
		return nil
	}))
	s := newShopOn(t, top, fmt.Sprintf("tls_ca = %q\n", certs.CA)+shopRules)
	s.start()
	s.cache(productKeys(1, shopProducts)...)
	s.updateProducts(1, shopProducts)
	s.catchUp()
	require.NoError(t, s.gone(productKeys(1, shopProducts)...))
	require.NotContains(t, s.program.Logs(), `"level":"error"`)
}
