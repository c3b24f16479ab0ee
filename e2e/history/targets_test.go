package history

// Targets are objects of another owner, which the config changes with `edits`.

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	targetsOwner = "their-operator"
	textKey      = "config.yaml"
	// restartedName is the Deployment that each edit of the ConfigMap settings and of the Secret restarts.
	restartedName = "agent"
	proxyPath     = "spec.template.spec.containers[proxy]."
	// The odd indentation shows whether the text comes back to the byte.
	settingsText = "# The owner's remark.\nmode: fast\nipvs:\n     # Another remark.\n     scheduler: rr\n     timeout: '30'\nzone: east\n"
)

var theirArguments = []string{"first", "second"}

func (h *history) targetNamespace() string { return h.Name + "-targets" }

// targetManifests are the targets as their owner makes them.
func (h *history) targetManifests() []fields {
	member := func(name string, labels fields) fields {
		m := manifest("ConfigMap", name, fields{})
		m["metadata"].(fields)["labels"] = labels
		return m
	}
	workload := func(name string) fields {
		o := &object{Kind: "Deployment", Name: name, Replicas: new(0), Containers: []*container{{Name: name, Image: "theirs", Env: []variable{{"LEVEL", "info"}}}}}
		spec := o.workloadSpec()
		child(spec, "template", "spec")["containers"].([]fields)[0]["args"] = theirArguments
		return manifest("Deployment", name, fields{"spec": spec})
	}
	return []fields{
		manifest("ConfigMap", "settings", fields{"data": fields{textKey: settingsText, "plain": "theirs", "other": "theirs"}}),
		manifest("Secret", "credentials", fields{"stringData": fields{"token": "theirEarlierToken", "other": "theirOtherSecret"}}),
		member("member1", fields{"role": "worker", "tier": "theirs"}), member("member2", fields{"role": "worker"}), member("member3", fields{"role": "spare"}),
		workload("proxy"), workload(restartedName),
	}
}

func (h *history) makeTargets() bool {
	h.create("", "kubectl-create", manifest("Namespace", h.targetNamespace(), fields{}))
	for _, m := range h.targetManifests() {
		h.makeTarget(m)
	}
	return true
}

func (h *history) makeTarget(m fields) {
	o := h.create(h.targetNamespace(), targetsOwner, m)
	h.live[idOf(o)] = o
	h.targets[idOf(o)] = &target{uid: o.GetUID(), earlier: h.opened(o), overwritten: leaves{}, orEarlier: map[string][]string{}}
	h.learnEarlierSecrets(o)
}

// site is a value of the targets that an edit can change.
type site struct {
	name string
	// object is the target's name, or "" for all whose role is worker.
	kind, object string
	// path is that of the value, as opened names it.
	path string
	// patch is nil if a merge patch along the path does it.
	patch func(value string) any
	// An edit sets the value, unless it removes it, or adds it to a list.
	removes, isItem bool
}

const inText = "text."

var sites = []site{
	{name: "setting", kind: "ConfigMap", object: "settings", path: inText + "ipvs.scheduler"},
	{name: "new_setting", kind: "ConfigMap", object: "settings", path: inText + "limits.rate"},
	{name: "its_sibling", kind: "ConfigMap", object: "settings", path: inText + "limits.burst"},
	{name: "removed_setting", kind: "ConfigMap", object: "settings", path: inText + "mode", removes: true, patch: func(string) any { return fields{"mode": nil} }},
	{name: "key", kind: "ConfigMap", object: "settings", path: "data.plain"},
	{name: "secret", kind: "Secret", object: "credentials", path: "data.token", patch: func(value string) any { return nested("stringData.token", value) }},
	{name: "new_secret", kind: "Secret", object: "credentials", path: "data.added", patch: func(value string) any { return nested("stringData.added", value) }},
	{name: "label", kind: "ConfigMap", path: "metadata.labels.tier"},
	{name: "annotation", kind: "ConfigMap", path: "metadata.annotations.note"},
	{name: "argument", kind: "Deployment", object: "proxy", path: proxyPath + "args.", isItem: true, patch: func(value string) any {
		return []fields{{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": value}}
	}},
	{name: "variable", kind: "Deployment", object: "proxy", path: proxyPath + "env[LEVEL].value", patch: func(value string) any {
		return nested("spec.template.spec.containers", []fields{{"name": "proxy", "env": []fields{{"name": "LEVEL", "value": value}}}})
	}},
}

func nested(path string, value any) fields {
	key, rest, isDeeper := strings.Cut(path, ".")
	if isDeeper {
		value = nested(rest, value)
	}
	return fields{key: value}
}

func causesRestart(name string) bool { return name == "settings" || name == "credentials" }

// entry gives the item of `edits`.
func (s site) entry(namespace, value string) fields {
	path, isInText := strings.CutPrefix(s.path, inText)
	target := fields{"kind": s.kind, "namespace": namespace}
	setIf(s.object != "", target, "name", s.object)
	setIf(s.object == "", target, "labelSelector", "role=worker")
	entry := fields{"target": target, "patch": nested(path, value)}
	if s.patch != nil {
		entry["patch"] = s.patch(value)
	}
	setIf(isInText, entry, "in", textKey)
	setIf(causesRestart(s.object), entry, "restart", []fields{{"kind": "Deployment", "name": restartedName}})
	return entry
}

// alteration is an item of an addon's `edits`. All that are to one site have one value, as two would be refused.
type alteration struct{ Site, Value string }

func (e *alteration) site() site {
	return sites[slices.IndexFunc(sites, func(s site) bool { return s.name == e.Site })]
}

func hasEdits(a *addon) bool { return len(a.Edits) > 0 }

func (a *addon) editAt(site string) *alteration {
	if i := slices.IndexFunc(a.Edits, func(e *alteration) bool { return e.Site == site }); i >= 0 {
		return a.Edits[i]
	}
	return nil
}

func (a *author) addEdit(to *addon, s site) string {
	if !a.edits || to.editAt(s.name) != nil {
		return ""
	}
	e := &alteration{s.name, a.valueFor(s.kind)}
	for _, other := range a.config.Addons {
		e.Value = cmp.Or(other.editAt(s.name), e).Value
	}
	to.Edits = append(to.Edits, e)
	return s.name + " to " + to.Name
}

// addEditors gives the first config its edits, and perhaps an addon that has nothing else.
func (a *author) addEditors() {
	editors := []*addon{a.config.Addons[0], a.config.Addons[1]}
	if a.chance(50) {
		editors[1] = &addon{Name: a.fresh("addon"), Namespace: a.name}
		a.config.Addons = append(a.config.Addons, editors[1])
	}
	for _, editor := range editors[a.IntN(2):] {
		for range 2 + a.IntN(3) {
			a.addEdit(editor, pick(a, sites...))
		}
	}
}

func onEdit(change func(a *author, in *addon, e *alteration) (detail string)) func(*author) string {
	return func(a *author) string {
		editors := slices.DeleteFunc(a.config.enabled(), func(in *addon) bool { return !hasEdits(in) })
		if len(editors) == 0 {
			return ""
		}
		in := pick(a, editors...)
		return change(a, in, pick(a, in.Edits...))
	}
}

func changeEdit(a *author, _ *addon, e *alteration) string {
	value := a.valueFor(e.site().kind)
	for _, in := range a.config.Addons {
		if same := in.editAt(e.Site); same != nil {
			same.Value = value
		}
	}
	return e.Site
}

func copyEdit(a *author, _ *addon, e *alteration) string {
	return a.addEdit(pick(a, a.config.enabled()...), e.site())
}

func dropEdit(_ *author, from *addon, e *alteration) string {
	from.Edits = without(from.Edits, e)
	return e.Site + " from " + from.Name
}

func moveEdit(a *author, from *addon, e *alteration) string {
	to := copyEdit(a, from, e)
	if to == "" {
		return ""
	}
	dropEdit(a, from, e)
	return to + " from " + from.Name
}

// meddle adds something that a person or their owner does to the targets.
func (a *author) meddle() {
	s, member := pick(a, sites...), pick(a, "member1", "member2", "member3")
	if editors := slices.DeleteFunc(a.installed.enabled(), func(in *addon) bool { return !hasEdits(in) }); len(editors) > 0 && a.chance(75) {
		s = pick(a, pick(a, editors...).Edits...).site()
	}
	value, manager := a.valueFor(s.kind), "kubectl-patch"
	kind, name, write := "a person sets a value that edits may set", cmp.Or(s.object, member), s.write(value)
	switch lot := a.IntN(10); {
	case lot < 1:
		kind, write = "its owner makes it anew", nil
	case lot < 3:
		kind, name, s = "a person changes what a selector matches", member, site{kind: "ConfigMap", path: "metadata.labels.role"}
		write = s.write(pick(a, "worker", "spare"))
	case lot < 5:
		s = pick(a, site{kind: "ConfigMap", path: inText + "zone"}, site{kind: "ConfigMap", path: "data.other"})
		kind, name, write = "a person sets another value", "settings", s.write(a.fresh("hand"))
	// Whoever writes a text holds all of it, so its owner would also vouch for what a person has changed there.
	case lot < 7 && !strings.HasPrefix(s.path, inText):
		kind, manager = "its owner sets a value that edits may set", targetsOwner
	}
	a.add("target: "+kind, strings.TrimSpace(name+" "+s.path), func(h *history) bool {
		i := id{s.kind, h.targetNamespace(), name}
		live := h.get(i)
		if write == nil {
			h.kubectlDelete(live)
			all := h.targetManifests()
			h.makeTarget(all[slices.IndexFunc(all, func(m fields) bool { return idIn(i.Namespace, m) == i })])
			return true
		}
		// A run sees only the last of several writes to a value.
		if len(h.targets[i].overwritten.under(s.path)) > 0 {
			return false
		}
		h.live[i] = h.patch(live, manager, strategicPatch, write(live))
		return h.noteMeddling(live, h.live[i], manager)
	})
}

// write gives the strategic merge patch with which someone else sets the site's value. Of a list, it drops what edits have added.
func (s site) write(value string) func(live *unstructured.Unstructured) any {
	return func(live *unstructured.Unstructured) any {
		switch path, isInText := strings.CutPrefix(s.path, inText); {
		case isInText:
			line := regexp.MustCompile(fmt.Sprintf(`(%s"?): "?\w+"?`, path[strings.LastIndex(path, ".")+1:]))
			return fields{"data": fields{textKey: line.ReplaceAllString(textOf(live), "${1}: "+value)}}
		case s.isItem:
			return nested("spec.template.spec.containers", []fields{{"name": "proxy", "args": theirArguments}})
		case s.patch != nil:
			return s.patch(value)
		}
		return nested(s.path, value)
	}
}

func textOf(o *unstructured.Unstructured) string {
	text, _, _ := unstructured.NestedString(o.Object, "data", textKey)
	return text
}
