# Draws a terminal's output as SVG: narration in grey, commands in green, refusals in red.
{
	if (/^# /) colour = "#8b949e"
	else if (/^\$ /) colour = "#7ee787"
	else if (/^Error /) colour = "#ffa198"
	else if (/^$/ || colour == "#7ee787") colour = "#e6edf3"
	gsub(/&/, "\\&amp;"); gsub(/</, "\\&lt;")
	lines = lines sprintf("<text x=\"14\" y=\"%d\" fill=\"%s\" xml:space=\"preserve\">%s</text>\n", 17 * NR, colour, $0)
}
END {
	printf "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 1000 %d\" font-family=\"Menlo, Consolas, DejaVu Sans Mono, monospace\" font-size=\"13\">\n", 17 * NR + 16
	printf "<rect width=\"100%%\" height=\"100%%\" rx=\"8\" fill=\"#0d1117\"/>\n%s</svg>\n", lines
}
