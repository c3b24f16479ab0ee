package history

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/record"
)

// Target gives the number of the revision that a rollback of an addon goes to. to is the one that the user names, or 0.
func Target(rec *record.Record, to int) (int, error) {
	history := rec.History
	nothing := func(why string) error {
		return &event.Failure{
			Message: fmt.Sprintf("addon %s has nothing to go back to: %s", rec.Addon, why),
			Cause:   event.Cause{Advice: "undo the change in cluster.yml, and run `bootstrap up`"},
		}
	}
	switch {
	case history.Latest() == nil:
		return 0, nothing(whyNone(rec))
	case to != 0 && history.Find(to) == nil:
		var numbers []string
		for _, r := range history.Revisions {
			numbers = append(numbers, strconv.Itoa(r.Number()))
		}
		return 0, failure.Input(fmt.Errorf("addon %s has no revision %d; it has %s", rec.Addon, to, strings.Join(numbers, ", ")))
	case to != 0:
		return to, nil
	case history.Find(history.Previous()) == nil:
		return 0, nothing(fmt.Sprintf("it has no good revision before revision %d", history.Latest().Number()))
	}
	return history.Previous(), nil
}

// WhyLeftAlone says why a fleet's rollback passes an addon of one cluster over, or gives "". A rerun must not undo the first run's
// rollbacks, nor may a cluster that a bad change never reached lose a good one. reached is fleet.Rollout.Reached.
func WhyLeftAlone(history *record.History, reached func(changed time.Time) bool) string {
	var change *record.Revision // the latest that is no rollback
	for i := 0; history != nil && i < len(history.Revisions); i++ {
		if history.Revisions[i].RollbackTo == 0 {
			change = &history.Revisions[i]
		}
	}
	isReached := change == nil || reached(change.Time)
	switch latest := history.Latest(); {
	case latest != nil && latest.RollbackTo != 0 && latest.IsGood():
		return fmt.Sprintf("it is rolled back already, to revision %d", latest.RollbackTo)
	case !isReached:
		return "its latest change is older than the one that the first wave had"
	}
	return ""
}

// refusal turns the reason why a rollback's target is unusable into its failure. It returns any other error as it is.
func refusal(rec *record.Record, target int, err error) error {
	unusable, isUnusable := errors.AsType[unusableError](err)
	if !isUnusable {
		return err
	}
	advice := "undo the change in cluster.yml, and run `bootstrap up`"
	if slices.ContainsFunc(rec.History.Revisions, func(r record.Revision) bool { return r.Number() != target && len(r.Parts) > 0 && r.IsGood() }) {
		advice = "choose another with --to; `bootstrap history " + rec.Addon + "` lists them"
	}
	return &event.Failure{Message: fmt.Sprintf("addon %s can't be rolled back to revision %d: %s", rec.Addon, target, unusable.why), Cause: event.Cause{Advice: advice}}
}
