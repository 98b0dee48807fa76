package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

const (
	// maxFileSize is far beyond an export of every MachineSet of a large cluster. Aliases count as what they stand for.
	maxFileSize = 32 << 20
	// maxValues bounds a document. A parser holds all of one at once, at hundreds of bytes for each value.
	maxValues = 500_000
	// maxListDepth allows a List of Lists, which scripts make by joining exports.
	maxListDepth = 4
)

var (
	errTooLarge      = fmt.Errorf("is larger than %d MiB: split it", maxFileSize>>20)
	errAliases       = fmt.Errorf("its aliases make the file larger than %d MiB: use fewer", maxFileSize>>20)
	errTooManyValues = fmt.Errorf("has more than %d values: split it into documents, with a line of --- between them", maxValues)
)

// size is how much a document holds.
type size struct{ bytes, values int }

// checkSize refuses a document that is past a limit, given the room that is left in its file, and gives the rest.
func checkSize(text []byte, room int) (int, error) {
	switch measured, err := measure(text); {
	case err != nil:
		return 0, err
	case measured.bytes > room:
		return 0, errAliases
	case measured.values > maxValues:
		return 0, errTooManyValues
	default:
		return room - measured.bytes, nil
	}
}

// measure gives the size of a document with its aliases expanded, and builds nothing that is past a limit to do so.
func measure(text []byte) (size, error) {
	flat := size{bytes: len(text), values: countValues(text)}
	if flat.values > maxValues || !bytes.Contains(text, []byte("&")) || !bytes.Contains(text, []byte("*")) || isJSON(text) {
		return flat, nil
	}
	var expanded size
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return expanded, nil
		} else if err != nil {
			return flat, err
		}
		expanded = expanded.plus(expand(&root, map[*yaml.Node]size{}))
	}
}

// countValues counts the punctuation that starts a value, without parsing. It also counts any within strings.
func countValues(text []byte) (values int) {
	for i, c := range text {
		// A dash starts an item only before a space or a line break, which may be one of Unicode's.
		item := c == '-' && (i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~')
		if item || c == ':' || c == ',' || c == '[' || c == '{' || c == '?' {
			values++
		}
	}
	return values
}

func isJSON(text []byte) bool {
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

// expand visits each node once, however often it is aliased.
func expand(node *yaml.Node, anchored map[*yaml.Node]size) size {
	if node.Kind == yaml.AliasNode {
		return anchored[node.Alias]
	}
	// The two bytes are the least punctuation that a value needs.
	total := size{bytes: len(node.Value) + 2, values: 1}
	for _, child := range node.Content {
		total = total.plus(expand(child, anchored))
	}
	if node.Kind == yaml.MappingNode && total.values <= maxValues {
		// A key is no value.
		total.values -= len(node.Content) / 2
	}
	if node.Anchor != "" {
		anchored[node] = total
	}
	return total
}

// plus stops counting well past the limits, since aliases of aliases would overflow.
func (s size) plus(other size) size {
	return size{bytes: min(s.bytes+other.bytes, 2*maxFileSize), values: min(s.values+other.values, 2*maxValues)}
}
