package plugin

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

// format is the value of -o. Empty means text for people.
type format struct {
	name    string
	choices []string
}

func (f *format) bind(command *cobra.Command, choices ...string) {
	f.choices = choices
	command.Flags().VarP(f, "output", "o", "Output format: "+strings.Join(choices, ", "))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *format) String() string { return f.name }
func (*format) Type() string     { return "format" }

func (f *format) Set(name string) error {
	if f.name = strings.ToLower(name); !slices.Contains(f.choices, f.name) {
		return fmt.Errorf("choose one of %s", strings.Join(f.choices, ", "))
	}
	return nil
}

func (f *format) structured() bool { return f.name == jsonFormat || f.name == yamlFormat }

// encode prints one document.
func (f *format) encode(out io.Writer, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	text = append(text, '\n')
	if f.name == yamlFormat {
		if text, err = yaml.JSONToYAML(escapeControls(text)); err != nil {
			return err
		}
	}
	_, err = out.Write(escapeControls(text))
	return err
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
