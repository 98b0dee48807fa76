package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const (
	// maxFileSize is far beyond an export of every MachineSet of a large cluster.
	maxFileSize = 32 << 20
	// maxListDepth allows a List of Lists, which scripts make by joining exports.
	maxListDepth = 4
)

var errNoObjects = errors.New("holds no Kubernetes object: each needs an apiVersion and a kind")

// document is one object of a file, as JSON.
type document struct {
	metav1.TypeMeta
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Items []json.RawMessage `json:"items"`
	raw   []byte
}

// source is a file's objects, or why they cannot be read.
type source struct {
	path      string
	documents []document
	err       error
}

// readSources reads a file, a folder with all below it, or standard input for "-".
func readSources(path string, stdin io.Reader) []source {
	if path == "-" {
		documents, err := readDocuments(stdin)
		return []source{{path: "standard input", documents: documents, err: err}}
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []source{readFile(path)}
	}
	var sources []source
	// The walk's function returns every error through sources.
	_ = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		full := filepath.Join(path, name)
		switch {
		case err != nil:
			sources = append(sources, source{path: full, err: err})
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			// A repository also holds settings and patches.
			if file := readFile(full); !errors.Is(file.err, errNoObjects) {
				sources = append(sources, file)
			}
		}
		return nil
	})
	if len(sources) == 0 {
		return []source{{path: path, err: errNoObjects}}
	}
	return sources
}

func readFile(path string) source {
	file, err := os.Open(path)
	if err != nil {
		return source{path: path, err: errors.Unwrap(err)}
	}
	defer file.Close()
	documents, err := readDocuments(file)
	return source{path: path, documents: documents, err: err}
}

func readDocuments(in io.Reader) ([]document, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("is larger than %d MiB: split it", maxFileSize>>20)
	}
	var documents []document
	const sniff = 4096
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), sniff)
	for number, found := 1, false; ; number++ {
		var raw json.RawMessage
		switch err := decoder.Decode(&raw); {
		case errors.Is(err, io.EOF) && !found:
			return nil, errNoObjects
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return documents, fmt.Errorf("document %d: %w", number, err)
		}
		objects, err := flatten(raw, metav1.TypeMeta{}, 0)
		if err != nil && !errors.Is(err, errNoObjects) {
			return documents, fmt.Errorf("document %d: %w", number, err)
		}
		documents, found = append(documents, objects...), found || err == nil
	}
}

// flatten gives an object, or the items of a list. The API server leaves the kind off those of a typed list.
func flatten(raw []byte, implied metav1.TypeMeta, depth int) ([]document, error) {
	d := document{TypeMeta: implied, raw: raw}
	// A field of the wrong type is left empty here, and reported if the object is one to check.
	_ = kubejson.Unmarshal(raw, &d)
	itemKind, isList := strings.CutSuffix(d.Kind, "List")
	switch {
	case cmp.Or(d.Kind, d.APIVersion) == "":
		return nil, errNoObjects
	case !isList:
		return []document{d}, nil
	case depth == maxListDepth:
		return nil, fmt.Errorf("its Lists are nested more than %d deep", maxListDepth)
	}
	var documents []document
	for _, item := range d.Items {
		inner, err := flatten(item, metav1.TypeMeta{APIVersion: d.APIVersion, Kind: itemKind}, depth+1)
		if err != nil {
			return nil, err
		}
		documents = append(documents, inner...)
	}
	return documents, nil
}
