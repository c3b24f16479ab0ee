package cli

import (
	"cmp"
	"runtime"

	"github.com/urfave/cli/v2"
)

// version is set by the linker; see the Makefile.
var version string

func versionCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "version",
		Usage: "print the version",
		Action: func(*cli.Context) error {
			info := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{cmp.Or(version, "devel"), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if s.printer.JSON {
				s.printer.Document(info)
			} else {
				s.printer.Result("bootstrap %s (%s, %s)", info.Version, info.Go, info.Platform)
			}
			return nil
		},
	}
}
