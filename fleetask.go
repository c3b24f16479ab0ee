package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/redact"
)

// No cluster starts until all have said what they would delete, so one that is down or slow must not take its whole timeout.
const (
	pingLimit, pingsAtOnce = 10 * time.Second, 50
	askLimit               = 20 * time.Second
)

// answering reports, for each cluster, whether its API server is up.
func (m *members) answering(ctx context.Context) []bool {
	isUp, schedule := make([]bool, len(m.all)), m.fleet.schedule
	schedule.Parallel = pingsAtOnce
	schedule.AtOnce(ctx, func(i int) {
		ctx, cancel := context.WithTimeout(kube.WithoutLogging(ctx), pingLimit)
		defer cancel()
		if client, err := kube.NewClient(m.all[i].config, kube.Hooks{}); err == nil {
			defer client.Close()
			err = client.Ready(ctx)
			isUp[i] = err == nil || kube.IsPermanent(err)
		}
	})
	return isUp
}

// ask puts the deletions of all clusters to the user in one question, if there is someone to ask and something to ask about.
// A cluster then deletes only what was listed for it. It reports false if the user declines.
func (m *members) ask(ctx context.Context, list func(*deploy.Run, context.Context, *project.Project) ([]Deletion, error), onlyDeletes bool) bool {
	if m.run.Confirm == nil || m.run.Yes || (m.run.NoPrune && !onlyDeletes) {
		return true
	}
	m.emit.Infof("", nil, "asking the clusters what they would delete")
	listed, isUp := make([][]Deletion, len(m.all)), m.answering(ctx)
	warn := func(i int) {
		m.emit(Event{Type: EventWarning, Cluster: m.all[i].name, Message: "it did not say in time what it would delete, so this run deletes nothing there"})
	}
	m.fleet.schedule.AtOnce(ctx, func(i int) {
		if !isUp[i] {
			warn(i)
			return
		}
		limited, cancel := context.WithTimeout(ctx, min(askLimit, cmp.Or(m.fleet.settings.Timeout, askLimit)))
		defer cancel()
		cluster, err := m.open(limited, i)
		if err == nil {
			_, err = runOn(limited, cluster, []Option{silent}, func(run *deploy.Run, ctx context.Context, p *project.Project) (_ *struct{}, err error) {
				listed[i], err = list(run, ctx, p)
				return nil, err
			}, func(*redact.Redactor, *struct{}) *struct{} { return nil })
		}
		if errors.Is(limited.Err(), context.DeadlineExceeded) && err != nil { // Any other error comes again in its run.
			warn(i)
		}
	})
	var all []Deletion
	for i, deletions := range listed {
		for _, deletion := range deletions {
			deletion.Cluster = m.all[i].name
			all = append(all, deletion)
		}
	}
	if len(all) > 0 && ctx.Err() == nil && !m.run.Confirm(ctx, all) {
		return false
	}
	for i, deletions := range listed {
		m.all[i].allowed = sets.New(deletions...)
	}
	return true
}
