package e2e

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/e2e/testcluster"
)

// editions says which edition of each of two addons a config or a cluster has. Edition N is installed as revision N.
type editions struct{ charted, plain int }

// brokenEdition is that of a chart whose upgrade fails once its objects are written.
const brokenEdition = 4

// writeEditions keeps two revisions, so that each run to kill also trims one, which for a rollback is its own target.
func (e *env) writeEditions(of editions) {
	const edition = `edition: "{{ .Values.edition }}"`
	e.chart("", configMap("charted", edition), configMap("charted-{{ .Values.edition }}", ""), object("v1", "Secret", "charted", `stringData: {key: "charted-key-{{ .Values.edition }}"}`),
		configMap(hook("hook-prepare", "pre-install,pre-upgrade,pre-rollback,pre-delete", goesOnSuccess), ""),
		configMap(hook("hook-done", "post-install,post-upgrade,post-rollback", ""), edition),
		"{{ if .Values.broken }}"+job(hook("hook-check", "post-upgrade", ""), testcluster.ImageFailing, "")+"{{ end }}")
	plain := e.addon("plain", fmt.Sprintf(`edits: [{target: {kind: Secret, name: theirs}, patch: {stringData: {key: edited-key-%d}}}]`, of.plain),
		configMap(fmt.Sprint("plain-", of.plain), ""), object("v1", "Secret", "plain, namespace: $N-other", fmt.Sprintf("stringData: {key: plain-key-%d}", of.plain)))
	e.write("cluster.yml", fmt.Sprintf("name: $N\nhistory: 2\nhelm_releases: true\naddons:\n  %s\n  charted: {namespace: $N, chart: {path: chart}, values: {edition: %d, broken: %t}}",
		plain, of.charted, of.charted == brokenEdition))
}

func (e *env) installEditions(all ...editions) {
	e.createAs("kubeadm", namespace("$N"), namespace("$N-other"), object("v1", "Secret", "theirs", "stringData: {key: earlier-key}"))
	for _, of := range all {
		e.writeEditions(of)
		e.up("-y")
	}
}

// editionSnapshot leaves out what tells of a cluster's past: revisions, Helm's records and hooks.
func (e *env) editionSnapshot() snapshot {
	state := e.snapshot()
	maps.DeleteFunc(state, func(key, _ string) bool {
		return strings.Contains(key, "/bootstrap.") || strings.Contains(key, "/sh.helm.") || strings.Contains(key, "/hook-")
	})
	return state
}

// revisionStory is a run to kill, on a cluster that has had editions 1 and 2.
type revisionStory struct {
	file   editions
	args   string
	status int
	// undone says that both addons are rolled back after the kill. Otherwise the command is run again.
	undone bool
	// want has no editions if nothing is to be left.
	want editions
}

var revisionStories = []revisionStory{
	{file: editions{3, 3}, args: "up -y", want: editions{3, 3}},
	{file: editions{3, 3}, args: "up -y", undone: true, want: editions{2, 2}},
	{file: editions{2, 2}, args: "rollback charted -y", want: editions{1, 2}},
	{file: editions{2, 2}, args: "rollback plain -y --name $N", want: editions{2, 1}},
	{file: editions{brokenEdition, 2}, args: "up -y --rollback-on-failure", status: 1, want: editions{2, 2}},
	{file: editions{2, 2}, args: "down -y"},
}

func (s revisionStory) begin(e *env) {
	e.installEditions(editions{1, 1}, editions{2, 2})
	e.writeEditions(s.file)
}

func TestKilledRunsLeaveNoPendingReleaseAndNoHalfWrittenRevision(t *testing.T) {
	t.Parallel()
	type point struct {
		revisionStory
		write     int
		delivered bool
	}
	var points []point
	clean := map[editions]snapshot{}
	for _, s := range revisionStories {
		if clean[s.want] == nil {
			e := envOn(t, sharedCluster(t))
			e.installEditions(slices.DeleteFunc([]editions{s.want}, func(of editions) bool { return of == editions{} })...)
			clean[s.want] = e.editionSnapshot()
		}
		e := envOn(t, sharedCluster(t))
		s.begin(e)
		before := killPoints(e)
		e.run(strings.Fields(s.args)...).expect(s.status)
		for write := 1; write <= killPoints(e)-before; write++ {
			points = append(points, point{s, write, false}, point{s, write, true})
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(points), reflect.Swapper(points))
	// Each of these kills takes about twice as many runs as one of the other tests, so by default each story gets just one.
	for i, s := range revisionStories {
		j := slices.IndexFunc(points, func(p point) bool { return p.revisionStory == s })
		points[i], points[j] = points[j], points[i]
	}
	count := len(revisionStories)
	flag.Visit(func(given *flag.Flag) {
		if given.Name == "kills" {
			count = *kills
		}
	})
	t.Logf("%d kills over %d points", count, len(points))

	inBatches(t, count, 8, 100, "kill", func(t *testing.T, cluster *testcluster.Cluster, i int) {
		at := points[i%len(points)]
		var e *env
		for ; ; at.write-- { // The number of writes varies a little with timing.
			e = envOn(t, cluster)
			at.begin(e)
			if killed := e.killAt(at.write, at.delivered, strings.Fields(at.args)...); killed.cmd.ProcessState.ExitCode() == -1 {
				break
			} else if killed.expect(at.status); at.write == 1 {
				t.Fatal("the run made no write")
			}
		}
		t.Logf("killed %+v", at)
		// The other kill tests sit out the dead run's Lease.
		e.patch("test", theLease, `{"spec": {"renewTime": "2000-01-01T00:00:00.000000Z"}}`)

		e.storedReleases()
		listed := e.listedRevisions()
		for addon, revisions := range listed {
			for _, r := range revisions {
				if r.isGood() && r.Problem == "" {
					e.run("rollback", addon, "--to", strconv.Itoa(r.Revision), "--plan", "--name", "$N").expect(0)
				} else if r.isGood() && at.args != "down -y" {
					t.Fatalf("%s has lost a good revision: %+v", addon, revisions)
				}
			}
		}

		output := at.finish(e, listed)
		e.expectSame(clean[at.want], e.editionSnapshot(), output)
		e.expectOnlyListedParts(at.want, output)
		e.expectReleaseOf(at.want.charted, output)
		if at.want.charted > 0 {
			e.expectField(inNamespace(configMaps, "hook-done"), strconv.Itoa(at.want.charted), "data", "edition")
			e.writeEditions(at.want)
			e.run("plan", "--exit-code").expect(0)
		}
	})
}

// finish does what a person would after the kill, who sees those revisions. It gives the output.
func (s revisionStory) finish(e *env, listed map[string][]listedRevision) (output string) {
	latest := func(addon string) listedRevision { return listed[addon][len(listed[addon])-1] }
	args := strings.Fields(s.args)
	switch {
	case s.undone:
		for _, addon := range []string{"charted", "plain"} {
			undo := []string{"rollback", addon, "-y"}
			// An upgrade that is not listed must not have touched the addon, so only its leftovers are to tidy up.
			if latest(addon).Revision == 2 {
				e.expectGone(inNamespace(configMaps, addon+"-3"))
				undo = append(undo, "--to", "2")
			}
			output += e.run(undo...).expect(0).output()
		}
		return output
	// Once a rollback is listed as good, the same command would undo it.
	case args[0] == "rollback" && latest(args[1]).RollbackTo == 1 && latest(args[1]).isGood():
		args = append(args, "--to", strconv.Itoa(latest(args[1]).Revision))
	}
	return e.run(args...).expect(s.status).output()
}

// listedRevision is an entry of `history`.
type listedRevision struct {
	Revision, RollbackTo int
	State, Problem       string
}

func (r listedRevision) isGood() bool { return r.State == "ready" || r.State == "applied" }

func (e *env) listedRevisions() map[string][]listedRevision {
	e.t.Helper()
	var listed struct {
		Addons []struct {
			Addon     string
			Revisions []listedRevision
		}
	}
	e.run("history", "-o", "json").expect(0).decode(&listed)
	byAddon := map[string][]listedRevision{}
	for _, a := range listed.Addons {
		byAddon[a.Addon] = a.Revisions
	}
	return byAddon
}

// secretsIn lists a namespace's Secrets, or for "" all.
func (e *env) secretsIn(namespace, selector string) []corev1.Secret {
	e.t.Helper()
	list, err := e.typed.CoreV1().Secrets(e.expand(namespace)).List(e.t.Context(), metav1.ListOptions{LabelSelector: e.expand(selector)})
	must(e.t, err)
	return list.Items
}

// expectOnlyListedParts checks that the Secrets of revisions are just those that the histories list, and that those are short.
func (e *env) expectOnlyListedParts(installed editions, output string) {
	e.t.Helper()
	var want, got []string
	for _, secret := range e.state() {
		if installed.plain == 0 {
			e.t.Fatalf("%s is left\n%s", secret.Name, output)
		} else if secret.Type != "bootstrap/history" {
			continue
		}
		var index struct {
			Revisions []struct {
				listedRevision
				Parts []struct{ Namespace, Name string }
			}
		}
		must(e.t, json.Unmarshal(secret.Data["history"], &index))
		if n := len(index.Revisions); n == 0 || n > 2 || !index.Revisions[n-1].isGood() {
			e.t.Fatalf("%s has the revisions %+v\n%s", secret.Name, index.Revisions, output)
		}
		for _, r := range index.Revisions {
			for _, part := range r.Parts {
				want = append(want, part.Namespace+"/"+part.Name)
			}
		}
	}
	for _, part := range e.secretsIn("", "bootstrap/revision-of=$N") {
		got = append(got, part.Namespace+"/"+part.Name)
	}
	slices.Sort(want)
	if slices.Sort(got); !slices.Equal(got, want) || (len(got) > 0) != (installed.plain > 0) {
		e.t.Fatalf("the parts are %q, and the histories list %q\n%s", got, want, output)
	}
}

// storedRelease is what one of Helm's Secrets holds.
type storedRelease struct {
	Version  int
	Manifest string
	Info     struct{ Status string }
}

// storedReleases gives the chart's releases, oldest first. None may ever be in a state that Helm would wait for.
func (e *env) storedReleases() (all []storedRelease) {
	e.t.Helper()
	for _, secret := range e.secretsIn("$N", "owner=helm") {
		packed, err := base64.StdEncoding.DecodeString(string(secret.Data["release"]))
		must(e.t, err)
		var release storedRelease
		must(e.t, json.Unmarshal([]byte(e.gunzip(packed)), &release))
		if status := release.Info.Status; status != secret.Labels["status"] || !slices.Contains([]string{"deployed", "superseded", "failed"}, status) {
			e.t.Fatalf("%s is %s, and labelled %s", secret.Name, status, secret.Labels["status"])
		}
		all = append(all, release)
	}
	slices.SortFunc(all, func(a, b storedRelease) int { return a.Version - b.Version })
	return all
}

// expectReleaseOf checks that the latest release is the only one that is deployed, and has that edition. With edition 0 there is none.
func (e *env) expectReleaseOf(edition int, output string) {
	e.t.Helper()
	all := e.storedReleases()
	deployed := slices.IndexFunc(all, func(r storedRelease) bool { return r.Info.Status == "deployed" })
	if (edition > 0) != (len(all) > 0) || deployed != len(all)-1 || (edition > 0 && !strings.Contains(all[deployed].Manifest, fmt.Sprint("charted-", edition))) {
		e.t.Fatalf("for edition %d, the releases are %+v\n%s", edition, all, output)
	}
}
