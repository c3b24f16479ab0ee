package history

// The oracle's fifth point: under restart_on_change a workload rolls when values that it uses change, and no workload rolls otherwise.

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const restartMark = "spec.template.metadata.annotations.bootstrap/restart-on-change"

func (h *history) checkRestarts(t transition) {
	for i, w := range t.wanted {
		switch after := t.after[i]; {
		case after == nil || (i.Kind != "Deployment" && i.Kind != "StatefulSet"):
		case h.step == 0 && len(h.passages) == 1:
			h.expect("a first install has no rollout", !content(after).has(restartMark), "%s has the annotation", i)
		case isSameObject(t.before[i], after):
			h.checkRollout(t, w)
		}
	}
}

func (h *history) checkRollout(t transition, w wanted) {
	settled, before, after := h.settledLive[w.id], t.before[w.id], t.after[w.id]
	was := h.settled.wantedByID()
	// isDue says that the config has changed a value, and mayBeDue that the docs give any reason for a rollout.
	var isDue, mayBeDue bool
	for _, u := range w.uses {
		source := id{u.Kind, w.Namespace, u.Name}
		if _, counts := t.wanted[source]; counts && w.restartOnChange && u.differs(t.before[source], t.after[source]) {
			h.expect("a run that changes a used value rolls the workload", !maps.Equal(podTemplate(before), podTemplate(after)), "%s has not, for %s", w.id, source)
		}
		// A rollout stays due through killed runs, as long as each of them is asked for it.
		isFollowed := was[w.id].restartOnChange && slices.Contains(was[w.id].uses, u) && was[source].manifest != nil
		for _, p := range h.passages {
			isFollowed = isFollowed && p.wanted[w.id].restartOnChange && slices.Contains(p.wanted[w.id].uses, u) && p.wanted[source].manifest != nil
		}
		isDue = isDue || (isFollowed && !maps.Equal(u.declared(was[source]), u.declared(t.wanted[source])))
	}
	for _, p := range h.passages {
		for _, u := range p.wanted[w.id].uses {
			source := id{u.Kind, w.Namespace, u.Name}
			if now, counts := p.wanted[source]; counts && p.wanted[w.id].restartOnChange {
				mayBeDue = mayBeDue || u.differs(p.before[source], p.after[source]) || (h.recordLost && h.wasRestored) ||
					(was[w.id].restartOnChange && !maps.Equal(u.declared(was[source]), u.declared(now)))
			}
		}
	}
	if !isSameObject(settled, after) {
		return
	}
	if isDue && !h.recordLost {
		h.expect("a used value that the config changes rolls the workload", !maps.Equal(podTemplate(settled), podTemplate(after)), "%s has not", w.id)
	}
	// `kubectl rollout undo` and a late write can bring another mark, which is then drift.
	mark := content(settled)[restartMark]
	if first := h.passages[0].before[w.id]; !mayBeDue && first != nil && content(first)[restartMark] == mark {
		h.expect("no workload rolls without a reason", content(after)[restartMark] == mark, "%s went from %s to %s", w.id, orNothing(mark), orNothing(content(after)[restartMark]))
	}
}

func podTemplate(workload *unstructured.Unstructured) leaves {
	return content(workload).under("spec.template.")
}

// among picks the values that are read from those of a ConfigMap or Secret.
func (u use) among(source leaves) leaves {
	values := source.under("data.")
	maps.DeleteFunc(values, func(path, _ string) bool { return u.Key != "" && path != "data."+u.Key })
	return values
}

// declared gives the values that are read, as the config sets them. It has no say in those of a create_only object.
func (u use) declared(source wanted) leaves {
	if source.role == createOnly {
		return nil
	}
	return u.among(flatten(source.manifest))
}

// differs compares two states of the source. It is nil in a state in which it doesn't exist.
func (u use) differs(before, after *unstructured.Unstructured) bool {
	values := func(o *unstructured.Unstructured) leaves {
		if o == nil {
			return nil
		}
		return u.among(content(o))
	}
	return !maps.Equal(values(before), values(after))
}
