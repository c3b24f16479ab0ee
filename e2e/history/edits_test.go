package history

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// lifetime is what the docs promise for the fields that an edit writes, where the manifest doesn't set them.
type lifetime int

const (
	// perhaps is for a field that was ours. It may stay if the config has dropped it meanwhile, as it then counts as added.
	perhaps lifetime = iota
	// untilReverted is for a field that is only added. It stays, with a note in the plan, until --revert-edits.
	untilReverted
	// always is for what not even --revert-edits removes.
	always
	// never is for what goes with the next run.
	never
)

// edit is a kind of edit by hand.
type edit struct {
	name   string
	weight int
	fits   func(w wanted) bool
	lasts  lifetime
	make   func(e editing)
	// alsoHolds names the part of the object that the edit may keep in being, beyond the values that it changes.
	alsoHolds string
}

// editing is one edit as it is made. No config has the word, the value or the number, so the oracle can tell whose a field is.
type editing struct {
	*history
	live        *unstructured.Unstructured
	word, value string
	number      int
	// key is one that the manifest has in its data, or a Widget's in its spec.
	key string
}

var edits = []edit{
	{name: "patch adds a label", weight: 3, fits: isOrdinary, lasts: untilReverted, make: func(e editing) {
		e.kubectlPatch(e.live, fields{"metadata": fields{"labels": fields{e.word: "set"}}})
	}},
	{name: "edit marks as kept", weight: 1, lasts: perhaps,
		fits: func(w wanted) bool { return isOrdinary(w) && w.Kind != "StatefulSet" },
		make: func(e editing) {
			e.kubectlEdit(e.live, func(o fields) { child(o, "metadata", "annotations")[keepAnnotation] = "kEEP" })
		}},
	{name: "edit adds a key", weight: 3, fits: hasKeys, lasts: untilReverted, make: func(e editing) {
		e.kubectlEdit(e.live, func(o fields) { child(o, dataField(e.live.GetKind()))[e.word] = e.stored() })
	}},
	{name: "patch changes a key", weight: 3, fits: hasKeys, make: func(e editing) {
		e.kubectlPatch(e.live, fields{dataField(e.live.GetKind()): fields{e.key: e.stored()}})
	}},
	{name: "edit removes a key", weight: 2, fits: hasKeys, make: func(e editing) {
		e.kubectlEdit(e.live, func(o fields) { delete(child(o, dataField(e.live.GetKind())), e.key) })
	}},
	{name: "apply changes a key", weight: 3, fits: hasKeys, make: func(e editing) { e.kubectlApply(e.live, e.written()) }},
	{name: "apply --server-side changes a key", weight: 2, fits: hasKeys, make: func(e editing) { e.kubectlApplyOnServer(e.live, e.written()) }},
	{name: "apply --server-side with stringData", weight: 4,
		fits: func(w wanted) bool { return hasKeys(w) && w.Kind == "Secret" },
		make: func(e editing) { e.kubectlApplyOnServer(e.live, e.written()) }},
	{name: "apply --server-side shares the keys", weight: 2, alsoHolds: "data.",
		fits: func(w wanted) bool { return hasKeys(w) && w.Kind != "Widget" },
		make: func(e editing) { e.kubectlApplyOnServer(e.live, fields{"data": e.live.Object["data"]}) }},
	{name: "patch fills a placeholder", weight: 12, fits: hasRole(placeholder), lasts: always, make: func(e editing) {
		e.kubectlPatch(e.live, fields{"stringData": fields{"token": e.value}})
	}},
	{name: "patch changes a create_only Secret", weight: 2, fits: hasRole(createOnly), lasts: always, make: func(e editing) {
		e.kubectlPatch(e.live, fields{"stringData": fields{"token": e.value}})
	}},

	{name: "edit changes a Service's port", weight: 8, fits: isA("Service"), make: func(e editing) {
		e.kubectlEdit(e.live, func(o fields) { entries(child(o, "spec"), "ports")[0]["port"] = e.number })
	}},
	{name: "edit adds a port to a Service", weight: 3, fits: isA("Service"), lasts: untilReverted, make: func(e editing) {
		e.kubectlEdit(e.live, func(o fields) { appendEntry(child(o, "spec"), "ports", fields{"name": e.word, "port": e.number}) })
	}},

	{name: "edit changes an image", weight: 2, fits: sets(".image"), make: onFirstContainer(func(e editing, c fields) { c["image"] = e.word })},
	{name: "edit renames a container", weight: 2, fits: sets(".image"), make: onFirstContainer(func(e editing, c fields) { c["name"] = e.word })},
	{name: "edit adds to env", weight: 3, fits: sets(".image"), lasts: untilReverted, make: onFirstContainer(func(e editing, c fields) {
		appendEntry(c, "env", fields{"name": e.word, "value": "set"})
	})},
	{name: "edit renames an entry of env", weight: 2, fits: sets("].value"), make: onFirstVariable(func(e editing, v fields) { v["name"] = e.word })},
	{name: "edit turns value into valueFrom", weight: 3, fits: sets("].value"), make: onFirstVariable(func(_ editing, v fields) {
		delete(v, "value")
		v["valueFrom"] = fields{"fieldRef": fields{"fieldPath": "metadata.name"}}
	})},
	{name: "edit turns httpGet into tcpSocket", weight: 4, fits: sets(".httpGet.port"), alsoHolds: ".readinessProbe.", make: onFirstContainer(func(e editing, c fields) {
		if probe, ok := c["readinessProbe"].(fields); ok && probe["httpGet"] != nil {
			delete(probe, "httpGet")
			probe["tcpSocket"] = fields{"port": e.number}
		}
	})},
	{name: scale, weight: 3, fits: isA("Deployment"), make: func(e editing) { e.kubectlScale(e.live, 3) }},
	{name: "rollout restart", weight: 1, fits: isA("Deployment"), lasts: always, make: func(e editing) { e.kubectlRolloutRestart(e.live, e.word) }},
	{name: rolloutUndo, weight: 30, fits: isA("Deployment"), lasts: never, make: func(e editing) { e.kubectlRolloutUndo(e.live) }},

	{name: "delete", weight: 4,
		fits: func(w wanted) bool {
			return (isOrdinary(w) || w.role == createOnly) && !w.ownsClaim && w.Kind != "PersistentVolumeClaim"
		},
		make: func(e editing) { e.kubectlDelete(e.live) }},
}

const (
	scale       = "scale"
	rolloutUndo = "rollout undo"
)

// editByHand adds an edit of an object that the last step installed.
func (a *author) editByHand() {
	for range 50 {
		e := pickWeighted(a, edits, func(e edit) int { return e.weight })
		targets := slices.DeleteFunc(a.installed.wanted(), func(w wanted) bool { return !e.fits(w) || (e.name == rolloutUndo && !a.hasRolledOut(w)) })
		if len(targets) == 0 {
			continue
		}
		target := pick(a, targets...)
		making := editing{word: a.fresh("hand"), value: a.valueFor(target.Kind), number: 9000 + a.serial}
		if keys := keysOf(target); len(keys) > 0 {
			making.key = pick(a, keys...)
		}
		a.add("hand: "+e.name, fmt.Sprintf("%s (%s)", target.id, strings.TrimSpace(making.word+" "+making.key)), func(h *history) bool {
			return h.edit(e, target.id, making)
		})
		return
	}
}

// hasRolledOut reports whether the last step changed a workload's pod template.
func (a *author) hasRolledOut(w wanted) bool {
	before, existed := a.earlier.wantedByID()[w.id]
	return existed && !maps.Equal(flatten(before.manifest).under("spec.template."), flatten(w.manifest).under("spec.template."))
}

// handwork is what one edit has done to an object, going by what the server held before and after it.
type handwork struct {
	uid     types.UID
	written leaves
	removed []string
	lasts   lifetime
	// isAnonymous says that the server has recorded no field manager for it, so that --revert-edits can't tell whose it is.
	isAnonymous bool
}

// edit makes an edit, and notes its effect for the oracle.
func (h *history) edit(e edit, target id, making editing) bool {
	before := h.get(target)
	if before == nil {
		return false
	}
	making.history, making.live = h, before.DeepCopy()
	e.make(making)
	after := h.get(target)
	if after == nil {
		delete(h.live, target)
		return true
	}
	h.live[target] = after
	h.learnSecrets(h.live)

	was, is := content(before), content(after)
	work := &handwork{uid: after.GetUID(), written: leaves{}, lasts: e.lasts}
	// That is so where nobody held replicas before.
	work.isAnonymous = e.name == scale && !slices.ContainsFunc(after.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == scale })
	changed := differing(was, is)
	for _, path := range changed {
		if is.has(path) {
			work.written[path] = is[path]
		} else {
			work.removed = append(work.removed, path)
		}
		for _, earlier := range h.handwork[target] {
			delete(earlier.written, path)
		}
	}
	for path, value := range is {
		if e.alsoHolds != "" && strings.Contains(path, e.alsoHolds) {
			work.written[path] = value
		}
	}
	h.handwork[target] = append(h.handwork[target], work)
	return len(changed)+len(work.written) > 0
}

// stored gives the value as the object holds it.
func (e editing) stored() string {
	if e.live.GetKind() == "Secret" {
		return base64.StdEncoding.EncodeToString([]byte(e.value))
	}
	return e.value
}

// written gives the body of a manifest in which a person sets the key.
func (e editing) written() fields {
	if e.live.GetKind() == "Secret" {
		return fields{"stringData": fields{e.key: e.value}}
	}
	return fields{dataField(e.live.GetKind()): fields{e.key: e.value}}
}

func onFirstContainer(change func(e editing, container fields)) func(editing) {
	return func(e editing) {
		e.kubectlEdit(e.live, func(o fields) { change(e, entries(child(o, "spec", "template", "spec"), "containers")[0]) })
	}
}

func onFirstVariable(change func(e editing, variable fields)) func(editing) {
	return onFirstContainer(func(e editing, container fields) {
		if env := entries(container, "env"); len(env) > 0 {
			change(e, env[0])
		}
	})
}

func appendEntry(o fields, key string, entry fields) {
	list, _ := o[key].([]any)
	o[key] = append(list, entry)
}

func dataField(kind string) string {
	if kind == "Widget" {
		return "spec"
	}
	return "data"
}

// keysOf leaves out a Widget's storage, which is its operator's business.
func keysOf(w wanted) (keys []string) {
	prefix := dataField(w.Kind) + "."
	for _, path := range slices.Sorted(maps.Keys(flatten(w.manifest).under(prefix))) {
		keys = append(keys, strings.TrimPrefix(path, prefix))
	}
	return without(keys, "storage")
}

func isOrdinary(w wanted) bool          { return w.role == ordinary && !isClusterScoped(w.Kind) }
func hasKeys(w wanted) bool             { return isOrdinary(w) && len(keysOf(w)) > 0 }
func hasRole(r role) func(wanted) bool  { return func(w wanted) bool { return w.role == r } }
func isA(kind string) func(wanted) bool { return func(w wanted) bool { return w.Kind == kind } }

// sets is for the objects whose manifest has a path with that ending.
func sets(suffix string) func(wanted) bool {
	return func(w wanted) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(flatten(w.manifest))), func(path string) bool { return strings.HasSuffix(path, suffix) })
	}
}
