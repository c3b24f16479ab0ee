package cli

import (
	"errors"
	"io/fs"
	"os"

	"github.com/urfave/cli/v2"

	"example.com/bootstrap"
	"example.com/bootstrap/internal/cmdline"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/fleet"
)

// identityFlags returns the flags that name an installed config in place of its file, followed by more.
func identityFlags(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "name", Usage: "read no file, and take the installed config `NAME`"},
		&cli.StringFlag{Name: "state-namespace", Usage: "read no file, and take the config whose record is in `NAMESPACE`"},
	}, more...)
}

func namesIdentity(c *cli.Context) bool { return c.IsSet("name") || c.IsSet("state-namespace") }

func namesFile(c *cli.Context) bool {
	return len(cmdline.Values(c, "config"))+len(cmdline.Values(c, "var")) > 0
}

// identityOf returns the values of --name and --state-namespace.
func identityOf(c *cli.Context) (name, stateNamespace string, err error) {
	for _, flag := range []string{"name", "state-namespace"} {
		// The Go API would take "" for the default, but an unset variable in `down --name "$NAME"` must not remove another config.
		if c.IsSet(flag) && c.String(flag) == "" {
			return "", "", badInputf("--%s is empty", flag)
		}
	}
	return c.String("name"), c.String("state-namespace"), nil
}

// installedProject returns the project with no file that the flags name.
func (s *session) installedProject(c *cli.Context, options ...bootstrap.Option) (*bootstrap.Project, error) {
	if namesFile(c) || choosesClusters(c) {
		return nil, badInputf("--name and --state-namespace take the place of the file, so they can't go with -c or --var, nor choose among its clusters")
	}
	name, stateNamespace, err := identityOf(c)
	if err != nil {
		return nil, err
	}
	return bootstrap.Installed(name, stateNamespace, append(s.options(c), options...)...)
}

// noConfigError is the error of a command that needs a file and finds none.
func noConfigError(c *cli.Context) error {
	const message = "found no cluster.yml or cluster.yaml here; name the file with -c"
	if cmdline.TakesValue(c.Command.Flags, "--state-namespace") {
		return badInputf("%s, or the installed config with --name", message)
	}
	return badInputf("%s", message)
}

// openInstalled is open for a command that only needs to know which config is meant. With no file, that is the default one.
func (s *session) openInstalled(c *cli.Context) (on target, _ error) {
	if namesIdentity(c) || choosesClusters(c) {
		return s.open(c)
	}
	meant := &config.Config{}
	if !namesFile(c) && isAbsent("cluster.yml") && isAbsent("cluster.yaml") {
		s.emit.Infof("", nil, "found no cluster.yml here, so this is about the config named default; --name takes another")
	} else {
		read, err := s.readConfig(c)
		if read != nil { // The addons may be what is broken, and are not needed.
			meant, err = read.Config, read.Config.IdentityErr()
		}
		if err != nil {
			return on, badInput(errors.Join(err, &bootstrap.Failure{
				Message: "cannot tell from the file which config is meant",
				Cause:   bootstrap.Cause{Advice: "--name works without the file, with --state-namespace unless that is kube-system; `bootstrap list` shows both"},
			}))
		}
	}
	if meant.IsFleet {
		return on, badInput(fleet.ErrNoChoice)
	}
	p, err := bootstrap.Installed(meant.Name, meant.StateNamespace, s.options(c)...)
	if err != nil {
		return on, err
	}
	found, err := s.findCluster(c, meant.Context)
	if err != nil {
		return on, err
	}
	on.cluster, err = p.On(found.Config, bootstrap.WithClusterID(meant.ClusterID))
	return on, err
}

// isAbsent reports whether there is certainly no such file. A broken link is not absent: it may stand for any config.
func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
