package edit

import (
	"strings"
	"testing"

	"example.com/bootstrap/internal/manifest"
)

func TestAnchorsAndNotationsOfOtherSettingsSurvive(t *testing.T) {
	const rest = "version: 1.10 # why\ncountry: NO\non: push\nzip: 01234\nid: 123456789012345678901234567890\nwhole: 1.0\n"
	o := newObject(t, "ConfigMap", "data: {}")
	set := func(text string) { o.live = contentOf(o.live).withText("c", text).object() }
	expect := func(want string) {
		t.Helper()
		if got := manifest.Text(o.live.Object, "data", "c"); got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	}
	set("defaults: &d {timeout: 5}\njob: {<<: *d}\n" + rest)
	o.configure("a", "c<{defaults: {timeout: 9}}")
	o.up("a")
	expect("defaults: {timeout: 9}\njob: {timeout: 5}\n" + rest)
	o.configure("a")
	o.up("a")
	expect("defaults: &d {timeout: 5}\njob: {<<: *d}\n" + rest)

	// A merge key that the edit doesn't reach stays, and a value comes back as it was written even if the text has changed since.
	set("defaults: &d {timeout: 5}\njob: {<<: *d}\n" + rest)
	o.configure("a", `c<{version: 2, zip: 1, "on": pull}`)
	o.up("a")
	set(manifest.Text(o.live.Object, "data", "c") + "added: 1\n")
	o.configure("a")
	o.up("a")
	expect("defaults: &d {timeout: 5}\njob: {<<: *d}\n" + rest + "added: 1\n")
}

func TestTaintsAreMergedAsByKubectlTaint(t *testing.T) {
	const plane, cordon = "{key: plane, effect: NoSchedule}", "{key: node.kubernetes.io/unschedulable, effect: NoSchedule}"
	const gpu = "{key: gpu, value: a, effect: NoSchedule}"
	for _, c := range []struct{ before, patch, want string }{
		{plane + "," + cordon, "{spec: {taints: [" + gpu + "]}}", plane + "," + cordon + "," + gpu},
		{plane + "," + cordon, "{spec: {taints: [{key: plane, $patch: delete}]}}", cordon},
		{cordon, "{spec: {taints: [{key: plane, $patch: delete}]}}", cordon},
		{plane + "," + cordon, "{spec: {taints: null}}", cordon},
		{"{key: gpu, value: b, effect: NoSchedule}", "{spec: {taints: [" + gpu + "]}}", gpu},
		{"{key: gpu, value: b, effect: NoSchedule}", "[{op: add, path: /spec/taints/-, value: " + gpu + "}]", gpu},
	} {
		o := newObject(t, "Node", "spec: {taints: ["+c.before+"]}")
		o.configure("a", c.patch)
		o.up("a")
		o.expect(c.patch, "spec: {taints: ["+c.want+"]}")
		o.meddle("{spec: {taints: [" + strings.Replace(c.want, "value: a", "value: drifted", 1) + "]}}")
		o.up("a")
		o.expect("repaired", "spec: {taints: ["+c.want+"]}")
		o.configure("a")
		o.up("a")
		o.expect("withdrawn", "spec: {taints: ["+c.before+"]}")
	}
}

func TestAPatchThatChangesNothingStillContradictsAnother(t *testing.T) {
	for _, patches := range [][2]string{{"{data: {mode: old}}", "{data: {mode: new}}"}, {"{data: {more: null}}", "{data: {more: x}}"}, {"c<{v: 1}", "c<{v: 2}"}} {
		o := newObject(t, "ConfigMap", `data: {mode: old, c: "v: 1"}`)
		o.configure("a", patches[0])
		o.configure("b", patches[1])
		for addon, other := range map[string]string{"a": "b", "b": "a"} {
			if _, err := o.turn(addon, atEnd); err == nil || !strings.HasPrefix(err.Error(), addon+".yml:1: this edit and one of addon "+other+" ("+other+".yml:1)") {
				t.Errorf("%v in the turn of %s: got %v", patches, addon, err)
			}
		}
	}
}

func TestAWithdrawalThatCouldDeleteDataIsNotMade(t *testing.T) {
	for _, c := range []struct {
		kind, before, patch, since string
		isSpared                   bool
	}{
		{"PersistentVolume", "{spec: {persistentVolumeReclaimPolicy: Delete}}", "{spec: {persistentVolumeReclaimPolicy: Retain}}", "{status: {phase: Bound}}", false},
		{"PersistentVolume", "{spec: {persistentVolumeReclaimPolicy: Delete}}", "{spec: {persistentVolumeReclaimPolicy: Retain}}", "{status: {phase: Released}}", true},
		{"Secret", "{metadata: {ownerReferences: [{name: gone, uid: x}]}}", "{metadata: {ownerReferences: null}}", "{}", true},
	} {
		o := newObject(t, c.kind, "")
		o.meddle(c.before)
		o.configure("a", c.patch)
		o.up("a")
		o.meddle(c.since)
		o.configure("a")
		if d := o.up("a"); (d.Desired == nil) != c.isSpared || (len(d.Spared) == 1) != c.isSpared {
			t.Errorf("%+v: it writes %v, and spares %v", c, d.Desired, d.Spared)
		}
	}
}
