package markdown

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/markdowntest"
	"example.com/bootstrap/internal/event"
)

type result = event.ClusterResult[event.Plan]

func planOf(cluster string, addons ...*event.AddonPlan) result {
	return result{Cluster: cluster, Wave: 1, State: event.ClusterSucceeded, Result: &event.Plan{Addons: addons}}
}

func change(action event.Action, name string, fields ...event.FieldChange) event.Change {
	return event.Change{Action: action, Object: event.Object{Kind: "ConfigMap", Namespace: "web", Name: name}, Fields: fields}
}

func field(path, from, to string) event.FieldChange {
	before, _ := json.Marshal(from)
	after, _ := json.Marshal(to)
	return event.FieldChange{Path: path, From: before, To: after}
}

func expectComment(t *testing.T, want string, results ...result) {
	t.Helper()
	got := Plans(results)
	if markdowntest.Parse(t, got); got != strings.ReplaceAll(want, "'", "`") {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestOneCluster(t *testing.T) {
	expectComment(t, "### Plan: 0 to create, 0 to change, 0 to delete, 4 unchanged\n", planOf("", &event.AddonPlan{Addon: "web", Unchanged: 4}))
	expectComment(t, `### Plan: 1 to create, 2 to change, 1 to delete, 4 unchanged, 1 hook to run

- **'up' would fail**, with 1 failure.
- **1 object would be deleted and created again.**

#### Failures (1)

'''diff
# web:
! web.yml:3: rejected
#   too long
#   try: shorten it
'''

#### Deletions (2)

'''diff
# web:
! recreate ConfigMap web/fixed
# old: no longer in the config; 'up' removes it once you confirm, or with -y
- delete ConfigMap web/gone
'''

#### Changes (3)

'''diff
# web:
+ create ConfigMap web/new
~ change ConfigMap web/settings
> run ConfigMap web/hook
'''

#### Notes (1)

'''diff
# web:
#   added by hand
'''

<details><summary>Diffs (1)</summary>

'''diff
# web:
~ change ConfigMap web/settings
~   data.a: "1" -> "2"
~   data.file:
-       two
+       three
'''

</details>
`, planOf("", &event.AddonPlan{
		Addon: "web", Unchanged: 4, Notes: []event.Note{{Message: "added by hand"}},
		Changes: []event.Change{
			change(event.Create, "new"), change(event.Update, "settings", field("data.a", "1", "2"), field("data.file", "one\ntwo\n", "one\nthree\n")),
			change(event.Recreate, "fixed"), change(event.Run, "hook"),
		},
		Failures: []event.Failure{{Position: &event.Position{File: "web.yml", Line: 3}, Message: "rejected", Cause: event.Cause{Reason: "too long", Advice: "shorten it"}}},
	}, &event.AddonPlan{Addon: "old", Removed: true, Changes: []event.Change{change(event.Delete, "gone")}}))
}

func TestErrorsInPlaceOfAPlan(t *testing.T) {
	expectComment(t, "### No plan could be made\n\n#### Errors (2)\n\n'''diff\n! one\n! two\n'''\n", result{Errors: []event.Failure{{Message: "one"}, {Message: "two"}}})
}

func TestAFleetShowsASharedChangeOnce(t *testing.T) {
	shared := change(event.Create, "shared")
	expectComment(t, `### Plan for 2 of 4 clusters: 3 to create, 0 to change, 0 to delete, 0 unchanged

- **2 clusters gave no plan.**
- The totals are over all clusters. Below, what several share stands once.

#### Errors (3)

'''diff
! cluster c: no answer
! cluster d: skipped
! cluster c: another
'''

#### Changes (2)

'''diff
@ on all 2 clusters with a plan
# web:
+ create ConfigMap web/shared
@ on b
# web:
+ create ConfigMap web/own
'''

<details><summary>Totals by cluster (2)</summary>

'''diff
~ a (wave 1): 1 to create, 0 to change, 0 to delete, 0 unchanged
~ b (wave 1): 2 to create, 0 to change, 0 to delete, 0 unchanged
'''

</details>
`,
		planOf("a", &event.AddonPlan{Addon: "web", Changes: []event.Change{shared}}),
		planOf("b", &event.AddonPlan{Addon: "web", Changes: []event.Change{shared, change(event.Create, "own")}}),
		result{Cluster: "c", State: event.ClusterFailed, Errors: []event.Failure{{Message: "no answer"}, {Message: "another"}}},
		result{Cluster: "d", State: event.ClusterSkipped})
}

func expectIn(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%.2000s", want, text)
		}
	}
}

func TestALargeGroupIsNamedByItsExceptions(t *testing.T) {
	var results []result
	for i := range 500 {
		results = append(results, planOf(fmt.Sprint("edge-", i), &event.AddonPlan{Addon: "web", Changes: []event.Change{change(event.Delete, "old")}}))
	}
	results[7].Result.Addons = nil
	expectIn(t, markdowntest.Parse(t, Plans(results)).Unfolded, "@ on all 500 clusters but edge-7\n# web:\n- delete ConfigMap web/old\n")
}

func TestOneHugeDiffLeavesRoomForTheOthers(t *testing.T) {
	comment := markdowntest.Parse(t, Plans([]result{planOf("", &event.AddonPlan{Addon: "web", Changes: []event.Change{
		change(event.Update, "huge", field("data.file", "", strings.Repeat("a line\n", 50000))), change(event.Update, "small", field("data.a", "1", "2")),
	}})}))
	cut := 50000 - strings.Count(comment.Code, "a line")
	expectIn(t, comment.Code, `data.a: "1" -> "2"`, fmt.Sprintf("... %d more lines", cut))
	expectIn(t, comment.Prose, fmt.Sprintf("%d lines of the entries below", cut))
}

func TestManyFailuresLeaveRoomForTheDeletions(t *testing.T) {
	addon := &event.AddonPlan{Addon: "web", Changes: []event.Change{change(event.Create, "new"), change(event.Delete, "data")}}
	for i := range 5000 {
		addon.Failures = append(addon.Failures, event.Failure{Message: fmt.Sprint("the server rejects number ", i)})
	}
	comment := markdowntest.Parse(t, Plans([]result{planOf("", addon)}))
	expectIn(t, comment.Unfolded, "- delete ConfigMap web/data")
	expectIn(t, comment.Prose, fmt.Sprintf("%d of 5000 failures, 1 of 1 change", 5000-strings.Count(comment.Code, "rejects")))
}

// generator makes plans in which all text is odd, and counts the entries that each section should have.
type generator struct {
	*rand.Rand
	serial int
	want   map[string]int
}

var oddities = slices.Concat(markdowntest.Markup, markdowntest.LineEnds, markdowntest.LineEnds,
	[]string{"", " ", "\t", "\x00", "\x1b[31m", "\u202e", "\ufeff", "\xff", "\xf0\x9f", "é", "語", "😀", "\U000e0041", markdowntest.Mark})

func (g *generator) text() string {
	var text string
	for range g.IntN(6) {
		text += oddities[g.IntN(len(oddities))]
	}
	if g.IntN(100) == 0 {
		text = strings.Repeat(text, g.IntN(70000/(len(text)+1)+1))
	}
	return text + markdowntest.Mark
}

// name starts with a word by which the test finds the entry. It is unique, so that no clusters share the entry.
func (g *generator) name(noun string) string {
	g.serial++
	g.want[noun]++
	return fmt.Sprintf("%s-%d-%s", noun, g.serial, g.text())
}

// size is mostly small, and now and then up to most.
func (g *generator) size(most int) int {
	if g.IntN(8) == 0 {
		return g.IntN(most)
	}
	return g.IntN(3)
}

func (g *generator) failure(noun string) event.Failure {
	return event.Failure{
		Position: &event.Position{File: g.name(noun)}, Object: &event.Object{Kind: g.text(), Name: g.text()}, Message: g.text(),
		Cause: event.Cause{Reason: g.text(), Log: []string{g.text(), g.text()}, Advice: g.text()},
	}
}

func (g *generator) addon(most int) *event.AddonPlan {
	g.serial++
	a := &event.AddonPlan{Addon: fmt.Sprint(g.serial, g.text()), Note: g.text(), RollbackTo: g.IntN(2)}
	for range g.size(most) {
		a.Failures = append(a.Failures, g.failure("failure"))
	}
	for range g.size(most) {
		a.Changes = append(a.Changes, event.Change{Action: event.Delete, Object: event.Object{Kind: g.name("deletion"), Namespace: g.text(), Name: g.text()}, Note: g.text()})
	}
	for range 1 + g.size(most) {
		a.Notes = append(a.Notes, event.Note{Message: g.name("note")})
	}
	for range g.size(most) {
		g.want["diff"]++
		a.Changes = append(a.Changes, event.Change{Action: event.Update, Object: event.Object{Kind: g.name("change"), Name: g.text()}, Fields: []event.FieldChange{
			field(g.text(), "", g.text()), {Path: g.text(), To: field("", "", g.text()).To},
		}})
	}
	return a
}

func (g *generator) results() (results []result) {
	if g.IntN(2) == 0 {
		return []result{planOf("", g.addon(600), g.addon(600))}
	}
	for i := range 1 + g.size(150) {
		// The start of a line is kept, so the name must leave room there for the error's.
		r := result{Cluster: fmt.Sprintf("%d%.40s", i, g.text()), State: event.ClusterFailed}
		if g.IntN(3) == 0 {
			r.Errors = []event.Failure{g.failure("error"), g.failure("error")}
		} else {
			r.Result = &event.Plan{Addons: []*event.AddonPlan{g.addon(20)}}
		}
		results = append(results, r)
	}
	return results
}

func TestRandomPlansFitAndAreInert(t *testing.T) {
	squeezed := map[string]int{}
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), want: map[string]int{}}
			text := Plans(g.results())
			if len(text) > MaxBytes {
				t.Fatalf("the comment has %d bytes", len(text))
			}
			comment := markdowntest.Parse(t, text)
			missing := map[string]int{}
			for noun := range g.want {
				if match := regexp.MustCompile(fmt.Sprintf(`(\d+) of %d %ss?[,.]`, g.want[noun], noun)).FindStringSubmatch(comment.Prose); match != nil {
					missing[noun], _ = strconv.Atoi(match[1])
					squeezed[noun]++
				}
			}
			// A changed object is named once in the list, and once above its diff.
			diffs := g.want["diff"] - missing["diff"]
			for noun, got := range map[string]int{
				"error": strings.Count(comment.Unfolded, "error-"), "failure": strings.Count(comment.Unfolded, "failure-"), "deletion": strings.Count(comment.Unfolded, "deletion-"),
				"note": strings.Count(comment.Code, "note-"), "change": strings.Count(comment.Code, "change-") - diffs,
			} {
				if got+missing[noun] != g.want[noun] {
					t.Errorf("of %s, %d are shown and %d are said to be left out", count(g.want[noun], noun), got, missing[noun])
				}
				if missing[noun] > 0 && diffs > 0 {
					t.Errorf("diffs are shown, but %s left out", count(missing[noun], noun))
				}
			}
		})
	}
	if squeezed["failure"] == 0 || squeezed["deletion"] == 0 || squeezed["diff"] <= squeezed["change"] {
		t.Errorf("the seeds don't overflow at every tier: %v", squeezed)
	}
}
