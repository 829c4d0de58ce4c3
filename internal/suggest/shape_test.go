package suggest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestShapes(t *testing.T) {
	for want, keys := range map[string]string{
		":1:user:<int>":                    ":1:user:7",
		"post<int>":                        "post1 post22",
		"users::SimpleKey[<int>,<int>]":    "users::SimpleKey[1,2] users::SimpleKey[3,4]",
		"app.v2.item.<int>.html":           "app.v2.item.1.html app.v2.item.2.html",
		"flag:<digest>":                    "flag:0cc175b9c0f1b6a831c399e269772661",
		"waffle:3.0.<digest>":              "waffle:3.0.0cc175b9c0f1b6a831c399e269772661 waffle:3.0.92eb5ffee6ae2fec3ad71c777531578f",
		"{doc}:<uuid>":                     "{doc}:11223344-5566-7788-9900-aabbccddeeff",
		"user:<text>:bio user:<text>:feed": "user:ann:bio user:bob:bio user:cy:bio user:ann:feed user:bob:feed user:cy:feed",
		"slug:<text>":                      "slug:tea slug:pot-2 slug:thé slug:a@b.c",
		"p:<int>:a p:<int>:b p:<int>:c":    "p:1:a p:2:a p:1:b p:2:b p:1:c p:2:c",
		"reset:<int>:<text>":               "reset:1:hunter reset:2:hunter",
		"shop:1:order:<int>:line:<int>":    "shop:1:order:5:line:1 shop:1:order:5:line:2",
		"token_<text>":                     "token_hunter",
		"key:<text>:<int>":                 "key:Zx81kQpL:1 key:Zx81kQpL:2",
	} {
		var got []string
		for _, s := range shapesOf(strings.Fields(keys), func(word string) bool { return word == "order" }) {
			got = append(got, s.String())
		}
		require.ElementsMatch(t, strings.Fields(want), got, keys)
	}
}

func TestManyWordsAreValuesUnlessTheyNameTables(t *testing.T) {
	var keys []string
	for letter := 'a'; letter <= 'z'; letter++ {
		keys = append(keys, fmt.Sprintf("app:%c:1", letter), fmt.Sprintf("app:%c:2", letter))
	}
	require.Len(t, shapesOf(keys, func(string) bool { return false }), 1)
	require.Len(t, shapesOf(keys, func(string) bool { return true }), 26)
}

func TestNamesMatchAcrossPlurals(t *testing.T) {
	for singular, plural := range map[string]string{
		"user": "users", "category": "categories", "address": "addresses", "status": "statuses", "box": "boxes",
		"course": "courses", "movie": "movies", "tag": "tags", "day": "days", "orderItem": "order_items", "image": "images",
	} {
		require.Equal(t, stem(wordsOf(singular)...), stem(wordsOf(plural)...))
	}
}

func TestServersLoseTheirPasswords(t *testing.T) {
	for url, want := range map[string]Server{
		"redis://h:1/0":                           {URL: "redis://h:1/0"},
		"redis://:pw@h:1/0":                       {"redis://h:1/0", "${P}", []string{"P"}},
		"mysql://u:p@w:x@h:1":                     {"mysql://u@h:1", "${P}", []string{"P"}},
		"mysql://me@corp:pw@h:1":                  {"mysql://me@corp@h:1", "${P}", []string{"P"}},
		"mysql://u@h:1?tls=true":                  {URL: "mysql://u@h:1?tls=true"},
		"unix://:pw@/run/r?db=1":                  {"unix:///run/r?db=1", "${P}", []string{"P"}},
		"redis://:s@h?master_name=m&password=p@w": {"redis://:${SENTINEL_PASSWORD}@h?master_name=m&password=${P}", "", []string{"SENTINEL_PASSWORD", "P"}},
	} {
		require.Equal(t, want, NewServer(url, false, "P"))
	}
}

// Every key must lie in a shape whose fixed text it holds, in order.
func FuzzShapes(f *testing.F) {
	f.Add("a:1:b a:2:c a:3:d", "token_x1:{y}")
	f.Add("\x01:\xff <a>:1", "v1.2.3:0cc175b9c0f1b6a831c399e269772661_x")
	f.Fuzz(func(t *testing.T, some, other string) {
		for _, s := range shapesOf(append(strings.Split(some, " "), other), func(string) bool { return false }) {
			require.Len(t, s.literals, len(s.kinds)+1)
			for _, rest := range s.keys {
				require.True(t, strings.HasPrefix(rest, s.literals[0]), "%q in %s", rest, s)
				for _, literal := range s.literals {
					var found bool
					_, rest, found = strings.Cut(rest, literal)
					require.True(t, found, "%q in %s", s.keys, s)
				}
			}
		}
	})
}
