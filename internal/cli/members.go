package cli

import (
	"errors"

	"github.com/urfave/cli/v2"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/fleet"
	"example.com/bootstrap/internal/project"
)

// eachProject is for the commands that use no cluster. It calls work with the config's project and that config's problems or,
// under `clusters`, with those of each chosen cluster in turn. With no choice it takes them all.
func (s *session) eachProject(c *cli.Context, work func(p *project.Project, configErr error) error) error {
	p, err := s.readConfig(c)
	switch {
	case p == nil, err != nil && (p.IsFleet() || choosesClusters(c)):
		return badInput(err)
	case !p.IsFleet() && choosesClusters(c):
		return badInputf("%s has no `clusters` to choose from", p.Config.File)
	case !p.IsFleet():
		return work(p, err)
	}
	clusters, err := chosenOrAll(c, p)
	if err != nil {
		return err
	}
	s.emit = fleet.SayOnce(s.emit)
	var failures fleet.Failures
	anyInput, addons := false, sets.New[string]()
	for _, cluster := range clusters {
		if c.Err() != nil {
			return errors.Join(c.Err(), joinFailures(failures.List))
		}
		member, err := p.Member(c.Context, cluster.Name, s.emit)
		if member == nil {
			return badInput(err)
		}
		member.Config.Teach(&s.secrets)
		addons.Insert(member.Config.AddonNames()...)
		s.printer.InCluster(cluster.Name, func() { err = work(member, err) })
		if err != nil {
			found, isInput := classify(err)
			for _, f := range found {
				failures.Add(cluster.Name, s.secrets.Failure(f))
			}
			anyInput = anyInput || isInput
		}
	}
	if err := choiceOf(c).CheckAmong(p.Config.File, sets.List(addons)); err != nil && len(failures.List) == 0 {
		return badInput(err)
	}
	if err = joinFailures(failures.List); anyInput {
		return failure.Input(err)
	}
	return err
}

func chosenOrAll(c *cli.Context, p *project.Project) ([]config.Cluster, error) {
	choice, err := clusterChoice(c)
	if err != nil {
		return nil, err
	}
	choice.All = choice.All || !choice.IsMade()
	clusters, err := choice.Of(p.Config.Clusters)
	return clusters, badInput(err)
}

func joinFailures(failures []event.Failure) error {
	var errs []error
	for i := range failures {
		errs = append(errs, &failures[i])
	}
	return errors.Join(errs...)
}

// heading starts a cluster's part of a result in text. format has a place for the cluster's name.
func (s *session) heading(p *offlineProject, format string) {
	if p.config.Cluster != "" && !s.printer.JSON {
		s.printer.Result(format, p.config.Cluster)
	}
}
