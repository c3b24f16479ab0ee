package restart

import (
	"testing"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

var v1, v2, v3 = values{"k": "1"}, values{"k": "2"}, values{"k": "3"}

func settings(now, next values, keys ...string) []input {
	return []input{{Use: graph.Use{ID: manifest.NewID(manifest.ConfigMap, "default", "settings"), Keys: keys}, now: now, next: next}}
}

func TestWhenAWorkloadRolls(t *testing.T) {
	running := func(state record.Restart) pods { return pods{exist: true, mark: state.Mark} }
	first := decide(record.Restart{}, pods{}, settings(values{}, v1)).After
	second := decide(first, running(first), settings(v1, v2)).After
	third := decide(second, running(second), settings(v2, v3)).After
	oneKey := decide(record.Restart{}, pods{}, settings(values{}, v1, "k")).After
	ignoring := settings(values{}, values{})
	ignoring[0].ignore = []manifest.FieldPath{{"data", "k"}}

	for name, c := range map[string]struct {
		recorded record.Restart
		live     pods
		inputs   []input
		rolls    bool
	}{
		"a first install":                      {record.Restart{}, pods{}, settings(values{}, v1), false},
		"a deleted workload":                   {first, pods{}, settings(v1, v2), false},
		"no change":                            {second, running(second), settings(v2, v2), false},
		"a change":                             {first, running(first), settings(v1, v2), true},
		"a change back":                        {second, running(second), settings(v2, v1), true},
		"a value moves into a key":             {first, running(first), settings(v1, values{"k1": ""}), true},
		"a change that an earlier run wrote":   {first, running(first), settings(v2, v2), true},
		"a change that this run doesn't write": {first, running(first), settings(v1, nil), false},
		"drift that this run repairs":          {first, running(first), settings(v3, v1), true},
		"drift that it doesn't":                {first, running(first), settings(v3, nil), false},
		"a source that can't be read":          {second, running(second), settings(nil, nil), false},
		"a key that is not used":               {oneKey, running(oneKey), settings(v1, values{"k": "1", "other": "x"}, "k"), false},
		"a key that is used":                   {oneKey, running(oneKey), settings(v1, v2, "k"), true},
		"a key that is ignored from now on":    {first, running(first), ignoring, false},
		"no record":                            {record.Restart{}, running(third), settings(v3, v3), false},
		"no record, and a change":              {record.Restart{}, running(third), settings(v3, v1), true},
		"a record that is behind":              {first, running(third), settings(v3, v3), false},
		"one behind, and a change":             {first, running(second), settings(v2, v3), true},
		"one behind, and a change back":        {first, running(second), settings(v2, v1), true},
		"one behind, and drift":                {first, running(second), settings(v3, v2), true},
		"one behind, in a partial run":         {first, running(second), settings(v2, nil), false},
	} {
		t.Run(name, func(t *testing.T) {
			got := decide(c.recorded, c.live, c.inputs)
			if rolls := got.After.Mark != c.live.mark; rolls != c.rolls || rolls != (got.Reason != "") {
				t.Fatalf("the mark goes from %q to %q, for the reason %q; want a rollout: %t", c.live.mark, got.After.Mark, got.Reason, c.rolls)
			}
			// Wherever a run is killed after the sources are written, the next comes to the same mark.
			written := []input{c.inputs[0]}
			if written[0].next != nil {
				written[0].now = written[0].next
			}
			for when, again := range map[string]record.Restart{
				"before the workload's write": decide(got.Before, c.live, written).After,
				"after it":                    decide(got.Before, running(got.After), written).After,
				"at the end":                  decide(got.After, running(got.After), written).After,
			} {
				if again != got.After {
					t.Errorf("after a kill %s the state is %v, want %v", when, again, got.After)
				}
			}
		})
	}
}

func TestAMarkCannotBeMadeFromTheValuesAlone(t *testing.T) {
	mark := func() string { return decide(record.Restart{}, pods{exist: true}, settings(v1, v2)).After.Mark }
	if a, b := mark(), mark(); a == b {
		t.Errorf("the same values gave the mark %q twice", a)
	}
}
