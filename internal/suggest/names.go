package suggest

import (
	"regexp"
	"slices"
	"strings"
)

var (
	word = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)
	// A plural and its singular lose the same ending.
	ending = regexp.MustCompile(`(?:ies?|ys?|[se]*)$`)
	// viewWord is the usual names of what is cached about a table.
	viewWord = regexp.MustCompile(`^(?:all|active|by|cache|data|details?|featured|full|hot|html|ids?|index|info|json|latest|list|meta|new|page|popular|profile|recent|summary|top|tree|v)$`)
	// stateWord marks keys that are often kept in Redis alone.
	stateWord = regexp.MustCompile(`^(?:lock|locks|mutex|cart|basket|counter|count|views|hits|likes|queue|jobs?|rate|ratelimit|limit|throttle|online|seq|stream|draft)$`)
)

func wordsOf(name string) []string {
	words := word.FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

func stem(words ...string) string {
	joined := strings.Join(words, "")
	const shortest = 3
	if cut := ending.ReplaceAllString(joined, ""); len(cut) >= shortest {
		return cut
	}
	return strings.TrimSuffix(joined, "s")
}

// stemsOf lists the names that a table may go by: "wp_post_meta" is also "postmeta" and "meta".
func stemsOf(table string) (stems []string) {
	words := wordsOf(table)
	for i := range words {
		stems = append(stems, stem(words[i:]...))
	}
	return stems
}

// mention is a run of words in a key, which may name a table.
type mention struct {
	stem string
	// weight is positive before the first variable, and greater for a longer run or a nearer one.
	weight int
}

func (s shape) mentions() (mentions []mention) {
	const longestRun, nearest = 4, 100
	leading := wordsOf(s.literals[0])
	words := slices.Concat(leading, wordsOf(strings.Join(s.literals[1:], " ")))
	for end := 1; end <= len(words); end++ {
		for start := max(0, end-longestRun); start < end; start++ {
			m := mention{stem: stem(words[start:end]...)}
			if end <= len(leading) {
				m.weight = (nearest-len(leading)+end)*longestRun + end - start
			}
			mentions = append(mentions, m)
		}
	}
	return mentions
}

// subject is the word just before the first variable.
func (s shape) subject() string {
	words := slices.DeleteFunc(wordsOf(s.literals[0]), func(w string) bool { return w == "id" })
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

// holdsState reports whether the keys look like something other than a cache.
func (s shape) holdsState() bool {
	return slices.ContainsFunc(wordsOf(strings.Join(s.literals, " ")), func(w string) bool {
		return stateWord.MatchString(w) || secretWord.MatchString(w) && w != "auth"
	})
}
