package lenient

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// mendList rewrites a list so that no two entries have one key, and they mean what they did. It knows the lists in
// which a create takes repeats, and leaves the rest refused: volumes, mounts, a Service's ports, and every list that
// a CRD declares.
func mendList(group string, f field) (warnings []string) {
	items, _ := f.parent[f.key].([]any)
	// A CRD's group has a dot, and the groups with pods in them have none.
	builtIn := !strings.Contains(group, ".")
	var notes map[int]string
	switch {
	case builtIn && f.key == "env":
		items, notes = mendEnv(items)
	case builtIn && f.key == "ports" && strings.HasSuffix(f.path, "].ports"):
		items, notes = mendContainerPorts(items)
	case builtIn && f.key == "hostAliases":
		items, notes = keepFirst(items, "ip", "hostnames")
	case builtIn && (f.key == "imagePullSecrets" || f.key == "secrets"):
		items, notes = keepFirst(items, "name", "")
	case strings.HasSuffix(f.path, "metadata.ownerReferences"):
		items, notes = keepFirst(items, "uid", "")
	case group == "apiextensions.k8s.io" && f.key == "x-kubernetes-validations":
		items, notes = keepFirst(items, "rule", "")
	case strings.HasSuffix(f.path, "metadata.finalizers"), slices.Contains(groupsWithLaxSets, group):
		items, notes = keepFirst(items, "", "")
	}
	if len(notes) == 0 {
		return nil
	}
	for i := range len(f.parent[f.key].([]any)) {
		if note, changed := notes[i]; changed {
			warnings = append(warnings, fmt.Sprintf("%s[%d] %s", f.path, i, note))
		}
	}
	f.parent[f.key] = items
	return warnings
}

// groupsWithLaxSets have sets of strings whose validation doesn't look for repeats, such as a FlowSchema's verbs.
var groupsWithLaxSets = []string{"discovery.k8s.io", "flowcontrol.apiserver.k8s.io", "storage.k8s.io"}

// text gives a string field of an item, or "".
func text(item any, key string) string {
	fields, _ := item.(map[string]any)
	value, _ := fields[key].(string)
	return value
}

// keepFirst keeps the first entry with each value of key, or with no key, of each string. The list named merged, if
// any, is gathered from the others. The notes say what became of each entry that changed, by its index.
func keepFirst(items []any, key, merged string) (kept []any, notes map[int]string) {
	notes, kept = map[int]string{}, []any{}
	first := map[string]any{}
	for i, item := range items {
		id, _ := item.(string)
		if key != "" {
			id = text(item, key)
		}
		switch earlier, repeated := first[id]; {
		case key == "name" && (item == nil || repeated && id == ""):
			notes[i] = "has no name, and is left out"
		case !repeated || id == "" && key != "name":
			first[id], kept = item, append(kept, item)
		case merged != "":
			into := earlier.(map[string]any)
			had, _ := into[merged].([]any)
			more, _ := item.(map[string]any)[merged].([]any)
			into[merged] = append(had, more...)
			notes[i] = "repeats an earlier entry's " + key + ", and is merged into it"
		default:
			notes[i] = "repeats an earlier entry, and is left out"
		}
	}
	return kept, notes
}

// envReference matches what the kubelet expands in a value: $(NAME), and the escape $$.
var envReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// mendEnv keeps the last definition of each name, which is the one that the container gets. The entries up to the
// next definition see an earlier one through $(NAME), so they get its text, or if only the kubelet can tell that, it
// stays under another name.
func mendEnv(items []any) (kept []any, notes map[int]string) {
	notes = map[int]string{}
	named := func(name string) func(any) bool { return func(item any) bool { return text(item, "name") == name } }
	for i, item := range items {
		name, later := text(item, "name"), items[i+1:]
		next := slices.IndexFunc(later, named(name))
		if name == "" || next < 0 {
			kept = append(kept, item)
			continue
		}
		entry, replacement, alias := item.(map[string]any), text(item, "value"), ""
		if _, isText := entry["value"].(string); entry["valueFrom"] != nil || !isText && entry["value"] != nil || strings.Contains(replacement, "$") {
			for n := 1; alias == "" || slices.ContainsFunc(items, named(alias)); n++ {
				alias = fmt.Sprintf("%s_HIDDEN_%d", name, n)
			}
			replacement = "$(" + alias + ")"
		}
		notes[i] = "defines " + name + ", as a later entry does, and is left out"
		if replaceReferences(later[:next+1], name, replacement) && alias != "" {
			entry["name"], kept = alias, append(kept, item)
			notes[i] = "defines " + name + ", as a later entry does, and is renamed " + alias + " for the entries that refer to it"
		}
	}
	return kept, notes
}

// replaceReferences replaces $(name) in the values of env entries, and reports whether there was any.
func replaceReferences(items []any, name, replacement string) (replaced bool) {
	for _, item := range items {
		if value := text(item, "value"); value != "" {
			item.(map[string]any)["value"] = envReference.ReplaceAllStringFunc(value, func(reference string) string {
				if reference != "$("+name+")" {
					return reference
				}
				replaced = true
				return replacement
			})
		}
	}
	return replaced
}

// mendContainerPorts keeps the names and host ports of a port that is listed more than once, as probes and Services
// may use any of them. To an apply, the protocols "TCP", "" and null are three keys, and the server then defaults
// them all to TCP. Other protocols have one spelling, so only their first entry can stay.
func mendContainerPorts(items []any) (kept []any, notes map[int]string) {
	notes = map[int]string{}
	taken := map[string]bool{}
	for i, item := range items {
		port, _ := item.(map[string]any)
		protocol, given := port["protocol"]
		if !given {
			protocol = "TCP"
		}
		key := func(protocol any) string { return fmt.Sprint(port["containerPort"], "/", protocol) }
		if port["containerPort"] != nil && taken[key(protocol)] {
			spellings := []any{"TCP", "", nil}
			free := slices.IndexFunc(spellings, func(spelling any) bool { return !taken[key(spelling)] })
			switch {
			case text(port, "name") == "" && port["hostPort"] == nil:
				notes[i] = "repeats an earlier port, and is left out"
				continue
			case free < 0 || !slices.Contains(spellings, protocol):
				notes[i] = "repeats an earlier port, and is left out, so nothing can use its name or host port"
				continue
			}
			protocol = spellings[free]
			port["protocol"], notes[i] = protocol, "repeats an earlier port; both are kept"
		}
		taken[key(protocol)], kept = true, append(kept, item)
	}
	return kept, notes
}
