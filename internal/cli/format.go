package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

const (
	wideFormat = "wide"
	jsonFormat = "json"
	yamlFormat = "yaml"
)

var formats = []string{wideFormat, jsonFormat, yamlFormat}

// format is the value of -o. Empty means a command's usual output, and wide adds whatever that leaves out.
type format struct{ name string }

func (f *format) bind(command *cobra.Command) {
	command.Flags().VarP(f, "output", "o", "Output format: "+strings.Join(formats, ", "))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *format) String() string { return f.name }
func (*format) Type() string     { return "format" }

func (f *format) Set(name string) error {
	if f.name = strings.ToLower(name); !slices.Contains(formats, f.name) {
		return fmt.Errorf("choose one of %s", strings.Join(formats, ", "))
	}
	return nil
}

func (f *format) structured() bool { return f.name == jsonFormat || f.name == yamlFormat }

// encode prints one document, as YAML unless JSON was asked for.
func (f *format) encode(out io.Writer, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	text = append(text, '\n')
	if f.name != jsonFormat {
		if text, err = yaml.JSONToYAML(escapeControls(text)); err != nil {
			return err
		}
	}
	_, err = out.Write(escapeControls(text))
	return err
}

// encodeAll prints documents as a stream, which `oc apply` reads in either format.
func (f *format) encodeAll(out io.Writer, values ...any) error {
	for i, value := range values {
		if i > 0 && f.name != jsonFormat {
			say(out, "---")
		}
		if err := f.encode(out, value); err != nil {
			return err
		}
	}
	return nil
}

// escapeControls spells out what the encoders let through and terminals obey: 8-bit controls and direction marks.
func escapeControls(document []byte) []byte {
	escaped := make([]byte, 0, len(document))
	for _, r := range string(document) {
		if r == '\n' || unicode.IsGraphic(r) || utf16.RuneLen(r) != 1 {
			escaped = append(escaped, string(r)...)
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		}
	}
	return escaped
}
