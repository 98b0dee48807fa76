package cli

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/cli-runtime/pkg/printers"
)

// printable spells out whatever a terminal would act on instead of showing: escapes, line breaks, direction marks.
func printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// say prints one line, whatever its arguments hold.
func say(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, printable(fmt.Sprintf(format, args...)))
}

// row prints one line of a table.
func row(table io.Writer, cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	fmt.Fprintln(table, strings.Join(cells, "\t"))
}

type colour string

const (
	plain  colour = ""
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

// on colours text that is bound for out, if that is a terminal.
func (c colour) on(out io.Writer, text string) string {
	if c == plain || os.Getenv("NO_COLOR") != "" || !printers.AllowsColorOutput(out) {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// lines joins the lines of an error, none of which can then pass for two.
func lines(items []string) string {
	for i, item := range items {
		items[i] = printable(item)
	}
	return strings.Join(items, "\n")
}
