package edit

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

var seeds = flag.Uint64("seeds", 4, "how many random series of edits to try")

// object stands for one object in a cluster whose server stores what it is sent, with its journals.
type object struct {
	t        *testing.T
	live     *unstructured.Unstructured
	edits    map[string][]manifest.Edit
	journals map[string]*record.Journal
	writes   int
}

func decode(t *testing.T, text string) any {
	t.Helper()
	value, err := manifest.DecodeYAML([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func newObject(t *testing.T, kind, rest string) *object {
	content := decode(t, "{apiVersion: v1, kind: "+kind+", metadata: {name: x, uid: u}, "+rest+"}").(map[string]any)
	return &object{t: t, live: &unstructured.Unstructured{Object: content}, edits: map[string][]manifest.Edit{}, journals: map[string]*record.Journal{}}
}

// configure gives an addon an edit for each patch. A patch that starts with "KEY<" is within that key.
func (o *object) configure(addon string, patches ...string) {
	o.edits[addon] = nil
	for i, text := range patches {
		e := manifest.Edit{Position: manifest.Position{File: addon + ".yml", Line: i + 1}}
		if key, patch, isWithin := strings.Cut(text, "<"); isWithin {
			e.In, text = key, patch
		}
		e.Body = decode(o.t, text)
		o.edits[addon] = append(o.edits[addon], e)
	}
}

// The points at which a turn can end.
const (
	afterIntent = iota
	afterWrite
	atEnd
)

func (o *object) turn(addon string, until int) (*Decision, error) {
	in := Input{Live: o.live, Addon: addon, Edits: o.edits, Journals: o.journals}
	d, err := Decide(in)
	if err != nil {
		return nil, err
	}
	if amendments := d.Amendments(); len(amendments) > 0 {
		maps.Copy(o.journals, amendments)
		if d, err = Decide(in); err != nil {
			return nil, err
		}
	}
	journal := d.Unchanged()
	if d.Desired != nil {
		if o.journals[addon] = d.Intent(d.Desired); until == afterIntent {
			return d, nil
		}
		if o.live, o.writes = d.Desired, o.writes+1; until == afterWrite {
			return d, nil
		}
		journal = d.Confirmed(d.Desired, nil)
	}
	if o.journals[addon] = journal; journal == nil {
		delete(o.journals, addon)
	}
	return d, nil
}

func (o *object) up(addons ...string) (last *Decision) {
	o.t.Helper()
	for _, addon := range addons {
		var err error
		if last, err = o.turn(addon, atEnd); err != nil {
			o.t.Fatal(err)
		}
	}
	return last
}

func (o *object) meddle(mergePatch string) {
	value, err := manifest.PatchDocument(o.live.Object, decode(o.t, mergePatch))
	if err != nil {
		o.t.Fatal(err)
	}
	o.live = &unstructured.Unstructured{Object: value.(map[string]any)}
}

func (o *object) expect(when, rest string) {
	o.t.Helper()
	if want := newObject(o.t, o.live.GetKind(), rest).live.Object; !reflect.DeepEqual(o.live.Object, want) {
		o.t.Fatalf("%s:\ngot  %#v\nwant %#v", when, o.live.Object, want)
	}
}

func TestAnEditIsMadeOnceAndWithdrawn(t *testing.T) {
	const taint = "{key: a, effect: NoSchedule}"
	for name, c := range map[string]struct {
		kind, before, patch, edited string
		// meddling is what someone does before the withdrawal, and withdrawn the result, if that differs from before.
		meddling, withdrawn, left string
	}{
		"a value is replaced":       {kind: "Widget", before: "spec: {a: 1}", patch: "{spec: {a: 2}}", edited: "spec: {a: 2}"},
		"a value is removed":        {kind: "Widget", before: "spec: {a: 1, b: 2}", patch: "{spec: {a: null}}", edited: "spec: {b: 2}"},
		"parents go with the value": {kind: "Widget", before: "spec: {}", patch: "{spec: {a: {b: {c: 1}}}}", edited: "spec: {a: {b: {c: 1}}}"},
		"a parent stays for another's value": {
			kind: "Widget", before: "spec: {}", patch: "{spec: {a: {b: 1}}}", edited: "spec: {a: {b: 1}}",
			meddling: "{spec: {a: {c: 2}}}", withdrawn: "spec: {a: {c: 2}}",
		},
		"a value that was changed since stays": {
			kind: "Widget", before: "spec: {a: 1, b: 1}", patch: "{spec: {a: 2, b: 2}}", edited: "spec: {a: 2, b: 2}",
			meddling: "{spec: {a: 3}}", withdrawn: "spec: {a: 3, b: 1}", left: "spec.a",
		},
		"a value that was there already stays": {kind: "Widget", before: "spec: {a: 1}", patch: "{spec: {a: 1}}", edited: "spec: {a: 1}"},
		"an item is appended to a list that is missing": {
			kind: "Widget", before: "spec: {}", patch: "[{op: add, path: /spec/taints/-, value: " + taint + "}]", edited: "spec: {taints: [" + taint + "]}",
			meddling: "{spec: {taints: [{key: b}, " + taint + "]}}", withdrawn: "spec: {taints: [{key: b}]}",
		},
		"an item that is there is not appended": {
			kind: "Widget", before: "spec: {taints: [" + taint + "]}", patch: "[{op: add, path: /spec/taints/-, value: " + taint + "}]", edited: "spec: {taints: [" + taint + "]}",
		},
		"a flag that is there is appended with a new value": {
			kind: "Widget", before: "spec: {args: [-v, a]}", patch: "[{op: add, path: /spec/args/-, value: -v}, {op: add, path: /spec/args/-, value: b}]", edited: "spec: {args: [-v, a, -v, b]}",
		},
		"an item is removed, and comes back in its place": {kind: "Widget", before: "spec: {args: [a, b, c]}", patch: "[{op: remove, path: /spec/args/1}]", edited: "spec: {args: [a, c]}"},
		"a list is removed": {
			kind: "Widget", before: "spec: {taints: [" + taint + "]}", patch: "{spec: {taints: null}}", edited: "spec: {}",
			meddling: "{spec: {taints: [{key: b}]}}", withdrawn: "spec: {taints: [" + taint + ", {key: b}]}",
		},
		"a replaced item that was changed since stays": {
			kind: "Widget", before: "spec: {args: [a, v=1]}", patch: "[{op: replace, path: /spec/args/1, value: v=2}]", edited: "spec: {args: [a, v=2]}",
			meddling: "{spec: {args: [a, v=3]}}", withdrawn: "spec: {args: [a, v=3]}", left: "spec.args",
		},
		"a list is reordered": {kind: "Widget", before: "spec: {args: [a, b]}", patch: "{spec: {args: [b, a]}}", edited: "spec: {args: [b, a]}"},
		"a named item is merged": {
			kind: "Pod", before: "spec: {containers: [{name: a, image: a}, {name: b, image: b}]}", patch: "{spec: {containers: [{name: b, image: new}]}}",
			edited:   "spec: {containers: [{name: a, image: a}, {name: b, image: new}]}",
			meddling: "{spec: {containers: [{name: b, image: new, tty: true}]}}", withdrawn: "spec: {containers: [{name: b, image: b, tty: true}]}",
		},
		"a structure is not merged into another's": {
			kind: "Widget", before: "spec: {probe: {http: {port: 1}}}", patch: "{spec: {probe: null}}", edited: "spec: {}",
			meddling: "{spec: {probe: {tcp: {port: 2}}}}", withdrawn: "spec: {probe: {tcp: {port: 2}}}", left: "spec.probe",
		},
		"a Secret's stringData": {kind: "Secret", before: "data: {a: YQ==}", patch: "{stringData: {a: b}}", edited: "data: {a: Yg==}"},
		"YAML keeps its comments, order, nulls and notation": {
			kind: "ConfigMap", before: `data: {c: "# top\nz: 0x10 # sixteen\nipvs:\n    strictARP: false\n    skip: null\nlist:\n- a\n"}`, patch: "c<{ipvs: {strictARP: true}, new: 'no'}",
			edited: `data: {c: "# top\nz: 0x10 # sixteen\nipvs:\n    strictARP: true\n    skip: null\nlist:\n    - a\nnew: \"no\"\n"}`,
		},
		"another setting that was changed since stays": {
			kind: "ConfigMap", before: `data: {c: "a: 1\nb: 1\n"}`, patch: "c<{a: 2}", edited: `data: {c: "a: 2\nb: 1\n"}`,
			meddling: `{data: {c: "a: 2\nb: 5\n"}}`, withdrawn: `data: {c: "a: 1\nb: 5\n"}`,
		},
		"a comment that was added since stays": {
			kind: "ConfigMap", before: `data: {c: "a: 1\n"}`, patch: "c<{a: 2}", edited: `data: {c: "a: 2\n"}`,
			meddling: `{data: {c: "# why\na: 2\n"}}`, withdrawn: `data: {c: "# why\na: 1\n"}`,
		},
		"the comment at the top outlasts the first setting": {
			kind: "ConfigMap", before: `data: {c: "# top\na: 1\nb: 1\n"}`, patch: "c<{a: null}", edited: `data: {c: "# top\n\nb: 1\n"}`,
			meddling: `{data: {c: "# top\n\nb: 2\n"}}`, withdrawn: `data: {c: "# top\n\nb: 2\na: 1\n"}`,
		},
		"JSON stays JSON": {
			kind: "ConfigMap", before: `data: {c: "{\n\t\"z\": 1.50,\n\t\"id\": 9007199254740993,\n\t\"a\": [1,  2]\n}\n"}`, patch: "c<{b: 'x&y', t: 'true'}",
			edited: `data: {c: "{\n\t\"z\": 1.50,\n\t\"id\": 9007199254740993,\n\t\"a\": [\n\t\t1,\n\t\t2\n\t],\n\t\"b\": \"x&y\",\n\t\"t\": \"true\"\n}\n"}`,
		},
		"a document that is a list": {
			kind: "ConfigMap", before: `data: {c: "- role: a\n"}`, patch: "c<[{op: add, path: /-, value: {role: b}}]", edited: `data: {c: "- role: a\n- role: b\n"}`,
		},
		"an alias keeps its value": {
			kind: "ConfigMap", before: `data: {c: "a: &x {v: 1}\nb: *x\n"}`, patch: "c<{a: {v: 2}}", edited: `data: {c: "a: {v: 2}\nb: {v: 1}\n"}`,
		},
		"an empty text":   {kind: "ConfigMap", before: `data: {c: ""}`, patch: "c<{a: 1}", edited: `data: {c: "a: 1\n"}`},
		"a Secret's text": {kind: "Secret", before: "data: {c: YTogMQo=}", patch: "c<{a: 2}", edited: "data: {c: YTogMgo=}"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newObject(t, c.kind, c.before)
			o.configure("a", c.patch)
			o.up("a")
			o.expect("edited", c.edited)
			if d := o.up("a"); d.Desired != nil {
				t.Fatalf("a second run writes %v", d.Desired)
			}
			if c.meddling != "" {
				o.meddle(c.meddling)
			} else {
				c.withdrawn = c.before
			}
			o.configure("a")
			if left := strings.Join(o.up("a").Left, " "); left != c.left {
				t.Errorf("left %q, want %q", left, c.left)
			}
			o.expect("withdrawn", c.withdrawn)
			if len(o.journals) > 0 {
				t.Errorf("a journal is left: %v", o.journals["a"])
			}
		})
	}
}

func TestRepairedDriftIsNotTheEarlierValue(t *testing.T) {
	const before = "spec: {a: 1, same: 1, containers: [{name: a}]}"
	o := newObject(t, "Pod", before)
	o.configure("a", "{spec: {a: 2, same: 1, added: 2, containers: [{name: a}, {name: b, image: b}]}}")
	o.up("a")
	o.meddle("{spec: {a: 3, same: 3, added: 3, containers: [{name: a}, {name: b, image: other}]}}")
	if !o.up("a").Drift {
		t.Error("the repair is not called drift")
	}
	o.expect("repaired", "spec: {a: 2, same: 1, added: 2, containers: [{name: a}, {name: b, image: b}]}")
	o.configure("a")
	o.up("a")
	o.expect("withdrawn", before)
}

func TestEditsThatCannotBeMade(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{a: "{data: {k: a}}", b: "{data: {k: b}}", want: "a.yml:1: this edit and one of addon b (b.yml:1) give data.k different values"},
		{a: "c<{v: 2}", b: "{data: {c: null}}", want: "give data.c.v different values"},
		{a: "missing<{v: 2}", want: `a.yml:1: its edit can't be applied: it has no key "missing"; its keys are: Corefile, c, two`},
		{a: "Corefile<{v: 2}", want: "key Corefile: its text is not one YAML or JSON document"},
		{a: "two<{v: 2}", want: "key two: its text is not one YAML or JSON document"},
		{a: "[{op: remove, path: /data/missing}]", want: "its edit can't be applied"},
		{a: "{status: {a: b}}", want: "a status is for its controller to write"},
	} {
		o := newObject(t, "ConfigMap", `data: {c: "v: 1", Corefile: ".:53 {\n  errors\n}", two: "a: 1\n---\nb: 2"}`)
		if o.configure("a", c.a); c.b != "" {
			o.configure("b", c.b)
		}
		if _, err := o.turn("a", atEnd); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.a, err, c.want)
		}
	}
}

// Each addon draws from the same patches, so that they share values, lists, parents and a text, and hand values over.
func TestAnyEditsAndKillsEndInTheEarlierValues(t *testing.T) {
	const before = `spec: {a: 0, args: [p, q], items: [{name: m, v: 0}], tags: {t: x}}, data: {c: "# note\nk:   0\nlist:\n- p\n"}`
	choices := [][]string{
		{"{spec: {a: 1}}", "{spec: {a: 2}}", "{spec: {a: null}}"},
		{"{spec: {new: {b: 1}}}"}, {"{spec: {new: {c: 1}}}"}, {"{spec: {tags: null}}", "{spec: {tags: {t: z}}}"},
		{"[{op: add, path: /spec/args/-, value: r}]"}, {"[{op: add, path: /spec/args/-, value: s}]"},
		{"[{op: replace, path: /spec/args/0, value: p1}]", "[{op: replace, path: /spec/args/0, value: p2}]", "[{op: remove, path: /spec/args/0}]"},
		{"[{op: replace, path: /spec/items/0/v, value: 1}]"}, {"[{op: add, path: /spec/items/-, value: {name: o, v: 1}}]", "[{op: add, path: /spec/items/-, value: {name: o, v: 2}}]"},
		{"c<{k: 1}", "c<{k: null}"}, {"c<{more: {d: 1}}"}, {"c<[{op: add, path: /list/-, value: r}]"},
	}
	addons := []string{"a", "b", "c"}
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			o := newObject(t, "Widget", before)
			for range 5 {
				var chosen []string
				for _, alternatives := range choices {
					chosen = append(chosen, alternatives[random.IntN(len(alternatives))])
				}
				for _, addon := range addons {
					patches := slices.DeleteFunc(slices.Clone(chosen), func(string) bool { return random.IntN(3) > 0 })
					o.configure(addon, patches...)
					t.Logf("%s has %q", addon, patches)
				}
				random.Shuffle(len(addons), reflect.Swapper(addons))
				isKilled := false
				for _, addon := range addons {
					until := min(random.IntN(8), atEnd)
					if _, err := o.turn(addon, until); err != nil {
						t.Fatal(err)
					}
					t.Logf("%s runs to point %d, and leaves %s", addon, until, unordered(o.live.Object["spec"]))
					isKilled = isKilled || until != atEnd
				}
				if isKilled && random.IntN(2) == 0 {
					continue
				} else if isKilled {
					o.up(addons...)
				}
				fresh := newObject(t, "Widget", before)
				fresh.edits = o.edits
				fresh.up(addons...)
				if got, want := unordered(contentOf(o.live).opened([]string{"c"}).Object), unordered(contentOf(fresh.live).opened([]string{"c"}).Object); got != want {
					t.Fatalf("got  %s\nwant %s", got, want)
				}
				writes := o.writes
				if o.up(addons...); o.writes != writes {
					t.Fatal("a settled run wrote")
				}
			}
			clear(o.edits)
			o.up(addons...)
			o.expect("withdrawn", before)
		})
	}
}

// unordered prints a value with its lists sorted, since addons append in any order.
func unordered(value any) string {
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			parts = append(parts, key+":"+unordered(member))
		}
	case []any:
		for _, item := range value {
			parts = append(parts, unordered(item))
		}
	default:
		return fmt.Sprint(value)
	}
	slices.Sort(parts)
	return "(" + strings.Join(parts, " ") + ")"
}

// The hashes in a journal that an earlier release stored must go on matching the values that they stand for.
func TestAJournalOfFormat1IsWithdrawn(t *testing.T) {
	fixture, err := os.ReadFile("../record/testdata/journal1.yml")
	if err != nil {
		t.Fatal(err)
	}
	journal := &record.Journal{}
	if err := json.Unmarshal([]byte(manifest.Text(decode(t, string(fixture)).(map[string]any), "stringData", "journal")), journal); err != nil {
		t.Fatal(err)
	}
	o := newObject(t, "ConfigMap", `data: {config.conf: "ipvs: {strictARP: true}\nrules: [{name: zero}]\n"}`)
	o.meddle("{metadata: {finalizers: [example.com/hold]}}")
	journal.UID, o.journals["nodes"] = o.live.GetUID(), journal
	o.up("nodes")
	o.expect("withdrawn", `data: {config.conf: "ipvs: {strictARP: false}\nrules: [{name: zero}, {name: first}]\n"}`)
}
