package plugin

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

// count gives "1 host" or "2 hosts".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// some joins the first few items, and counts the rest.
func some(items []string) string {
	const shown = 5
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// short abbreviates a hash.
func short(hash string) string {
	const digits = 12
	return hash[:min(len(hash), digits)]
}

// lines joins the lines of an error, none of which can then pass for two.
func lines(items []string) string {
	for i, item := range items {
		items[i] = printable(item)
	}
	return strings.Join(items, "\n")
}
