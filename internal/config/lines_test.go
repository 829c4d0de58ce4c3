package config

import (
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
)

const awkward = `a = """
[[rule]] \""" # ""
"""" # it's [
"b.c" . d = [ # ]
  { e = '[', f = "\"" },
]
[[rule]]
x = '''
y = 1''''
[[rule.sub]]
  [[ "rule" ]]
[[rule.sub]]
[[rule.sub]]
x = 1`

func TestFindLines(t *testing.T) {
	rule := placeOf("rule")
	lines := findLines(awkward)
	for at, want := range map[place]int{
		placeOf("a"):           1,
		placeOf("b.c", "d"):    4,
		rule.index(0):          7,
		rule.index(0).key("x"): 8,
		rule.index(0).key("y"): 0,
		rule.index(1):          11,
		rule.index(1).key("sub").index(1).key("x"): 14,
	} {
		if lines[at] != want {
			t.Errorf("%q is on line %d, want %d", at, lines[at], want)
		}
	}
}

// FuzzFindLines holds that no valid text puts the count out for what follows it.
func FuzzFindLines(f *testing.F) {
	f.Add(awkward)
	f.Add(minimal)
	f.Fuzz(func(t *testing.T, text string) {
		text += "\n[the-end]\nlast = 1"
		lines := findLines(text)
		if meta, err := toml.Decode(text, &struct{}{}); err != nil || !meta.IsDefined("the-end", "last") {
			return
		}
		if got, want := lines[placeOf("the-end", "last")], strings.Count(text, "\n")+1; got != want {
			t.Errorf("got line %d, want %d", got, want)
		}
	})
}
