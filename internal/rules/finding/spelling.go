package finding

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxTypos allows for two swapped letters.
const maxTypos = 2

// Closest gives the known name that a word is most likely a misspelling of, or "" if it is close to none.
func Closest(word string, known []string) string {
	meant, fewest := "", min(maxTypos, len(word)/2)+1
	for _, name := range known {
		if len(word) > len(name)+maxTypos {
			continue
		}
		if typos := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(name)); typos < fewest {
			meant, fewest = name, typos
		}
	}
	return meant
}
