package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

var errNoObjects = errors.New("holds no Kubernetes object: each needs an apiVersion and a kind")

// document is one object of a file, as JSON.
type document struct {
	metav1.PartialObjectMetadata
	Items []json.RawMessage `json:"items"`
	raw   []byte
}

// reader hands on each object as it is read, so that only one document at a time is in memory.
type reader struct {
	stdin  io.Reader
	object func(path string, d document)
	failed func(path string, err error)
}

// read takes a file, a folder with all below it, or standard input for "-".
func (r reader) read(path string) {
	var err error
	if path == "-" {
		path = "standard input"
		err = r.readStream(path, r.stdin)
	} else if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
		err = r.readFolder(path)
	} else {
		err = r.readFile(path)
	}
	if err != nil {
		r.failed(path, err)
	}
}

func (r reader) readFolder(path string) error {
	result := errNoObjects
	// The walk's function reports every error itself.
	_ = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		full := filepath.Join(path, name)
		switch {
		case err != nil:
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			return nil
		default:
			// A repository also holds settings and patches.
			if err = r.readFile(full); errors.Is(err, errNoObjects) {
				return nil
			}
		}
		if result = nil; err != nil {
			r.failed(full, err)
		}
		return nil
	})
	return result
}

func (r reader) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	return r.readStream(path, file)
}

func (r reader) readStream(path string, in io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFileSize+1))
	if err != nil {
		return err
	}
	if len(text) > maxFileSize {
		return errTooLarge
	}
	// A last line without its end is dropped by the splitter if it fills the buffer exactly.
	documents := yaml.NewYAMLReader(bufio.NewReader(io.MultiReader(bytes.NewReader(text), strings.NewReader("\n"))))
	result, room := errNoObjects, maxFileSize+1
	for number := 1; ; number++ {
		text, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return result
		}
		if err == nil {
			room, err = checkSize(text, room)
		}
		if err == nil {
			err = decode(text, func(d document) { r.object(path, d) })
		}
		if err == nil {
			result = nil
		} else if !errors.Is(err, errNoObjects) {
			return fmt.Errorf("document %d: %w", number, err)
		}
	}
}

// decode visits the objects of one YAML document, or of JSON values that follow one another.
func decode(text []byte, visit func(document)) error {
	const sniff = 4096
	result := errNoObjects
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), sniff); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return result
		} else if err != nil {
			return explainSyntax(text, err)
		}
		if err := flatten(raw, metav1.TypeMeta{}, 0, visit); err == nil {
			result = nil
		} else if !errors.Is(err, errNoObjects) {
			return err
		}
	}
}

// invisible matches what pasting leaves in YAML and an editor does not show.
var invisible = regexp.MustCompile(`(?m)^ *\t|\x{a0}`)

// explainSyntax adds the likely cause to a parser's error, which does not name it.
func explainSyntax(text []byte, err error) error {
	at := invisible.FindIndex(text)
	if at == nil || yaml.IsJSONBuffer(text) {
		return err
	}
	return fmt.Errorf("%w; line %d has a tab or a non-breaking space where YAML needs plain spaces", err, bytes.Count(text[:at[0]], []byte("\n"))+1)
}

// flatten visits an object, or the items of a list. The API server leaves the kind off those of a typed list.
func flatten(raw []byte, implied metav1.TypeMeta, depth int, visit func(document)) error {
	d := document{raw: raw}
	d.TypeMeta = implied
	// A field of the wrong type is left empty here, and reported if the object is one to check.
	_ = kubejson.Unmarshal(raw, &d)
	itemKind, isList := strings.CutSuffix(d.Kind, "List")
	switch {
	case cmp.Or(d.Kind, d.APIVersion) == "":
		return errNoObjects
	case !isList:
		visit(d)
		return nil
	case depth == maxListDepth:
		return fmt.Errorf("its Lists are nested more than %d deep", maxListDepth)
	}
	for _, item := range d.Items {
		if err := flatten(item, metav1.TypeMeta{APIVersion: d.APIVersion, Kind: itemKind}, depth+1, visit); err != nil {
			return err
		}
	}
	return nil
}
