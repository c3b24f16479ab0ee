package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v2"
)

// version is set by the linker; see the Makefile.
var version string

// moduleVersion returns the version that a plain `go build` or `go install` takes from the checkout's tag or commit, or "".
func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return ""
}

func versionCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "version",
		Usage: "print the version",
		Description: `Examples:
  bootstrap version
  bootstrap version --output json`,
		Action: func(*cli.Context) error {
			info := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{cmp.Or(version, moduleVersion(), "devel"), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if s.printer.JSON {
				s.printer.Document(info)
			} else {
				s.printer.Result("bootstrap %s (%s, %s)", info.Version, info.Go, info.Platform)
			}
			return nil
		},
	}
}
