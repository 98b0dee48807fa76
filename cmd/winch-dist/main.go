// Command winch-dist packs the programs that `make dist` has built. Run it through make.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/winch-operator/winch/internal/dist"
)

func main() {
	options := dist.Options{Source: "."}
	flag.StringVar(&options.Out, "out", "dist", "the folder to fill")
	flag.StringVar(&options.Version, "version", "", "the version that the programs were built as")
	flag.StringVar(&options.Repository, "image", "", "where the operator's image will be pushed")
	flag.StringVar(&options.DownloadURL, "download-url", "", "where the plugin's archives will be published")
	flag.StringVar(&options.Operator, "operator", "", "the operator's executable")
	flag.StringVar(&options.Agent, "agent", "", "the agent's executable")
	flag.Parse()
	options.Plugins = flag.Args()
	if err := dist.Write(options); err != nil {
		fmt.Fprintln(os.Stderr, "winch-dist:", err)
		os.Exit(1)
	}
}
