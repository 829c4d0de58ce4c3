// Package english spells counts for the commands' output.
package english

import (
	"fmt"
	"strings"
)

// Count gives "no keys", "1 key" or "2 keys".
func Count(n int, noun string) string {
	switch n {
	case 1:
		return "1 " + noun
	case 0:
		return "no " + noun + "s"
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Brief lists the first few names.
func Brief(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
