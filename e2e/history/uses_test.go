package history

import (
	"maps"
	"slices"
	"strings"
)

// use is a way in which a workload reads a ConfigMap or Secret of its namespace, which need not exist.
type use struct {
	Kind, Name string
	// Through is envFrom, env or volume. Key is the only key that is read, or "" for all.
	Through, Key string
}

// addTo writes the use into a pod's spec and one of its containers.
func (u use) addTo(pod, container fields) {
	kind, reference := strings.ToLower(u.Kind[:1])+u.Kind[1:], fields{"name": u.Name, "optional": true}
	add := func(to fields, key string, entry fields) {
		list, _ := to[key].([]fields)
		to[key] = append(list, entry)
	}
	switch u.Through {
	case "envFrom":
		add(container, "envFrom", fields{kind + "Ref": reference})
	case "env":
		reference["key"] = u.Key
		add(container, "env", fields{"name": u.Name, "valueFrom": fields{kind + "KeyRef": reference}})
	case "volume":
		if u.Kind == "Secret" {
			reference = fields{"secretName": u.Name, "optional": true}
		}
		setIf(u.Key != "", reference, "items", []fields{{"key": u.Key, "path": u.Key}})
		add(pod, "volumes", fields{"name": u.Name, kind: reference})
		add(container, "volumeMounts", fields{"name": u.Name, "mountPath": "/" + u.Name})
	}
}

func isUsable(o *object) bool {
	return (o.Kind == "ConfigMap" || o.Kind == "Secret") && o.Role != shared
}

func (o *object) reads(source *object) bool {
	return slices.ContainsFunc(o.Uses, func(u use) bool { return u.Name == source.Name })
}

func (a *author) newUse(source *object) use {
	u := use{Kind: source.Kind, Name: source.Name, Through: pick(a, "envFrom", "env", "volume")}
	if u.Through == "env" || (u.Through == "volume" && a.chance(50)) {
		if u.Key = "password"; len(source.Data) > 0 {
			u.Key = pick(a, slices.Sorted(maps.Keys(source.Data))...)
		}
	}
	return u
}

// addReader gives a first config a workload under restart_on_change, which uses some of the config's ConfigMaps and Secrets.
func (a *author) addReader(c config) {
	reader, source := pick(a, a.newDeployment(), a.newDeployment(), a.newStatefulSet()), &object{Kind: "ConfigMap", Name: a.fresh("map"), Data: a.newData()}
	home, other := c.Addons[0], pick(a, c.Addons...)
	home.Objects, home.RestartOnChange = append(home.Objects, reader), a.chance(85)
	other.Objects = append(other.Objects, source)
	for _, in := range c.Addons {
		for _, o := range in.Objects {
			if o == source || (isUsable(o) && a.chance(70)) {
				reader.Uses = append(reader.Uses, a.newUse(o))
			}
		}
	}
}

func (a *author) changeUses() string {
	_, workload := a.findObject(isWorkload)
	_, source := a.findObject(isUsable)
	if !a.restarts || workload == nil || source == nil {
		return ""
	}
	if workload.reads(source) {
		workload.Uses = slices.DeleteFunc(workload.Uses, func(u use) bool { return u.Name == source.Name })
	} else {
		workload.Uses = append(workload.Uses, a.newUse(source))
	}
	return workload.String() + " to " + toJSON(workload.Uses)
}

// changeUsedObject changes a key, which may or may not be one that the workload reads.
func (a *author) changeUsedObject() string {
	_, workload := a.findObject(func(o *object) bool { return len(o.Uses) > 0 })
	if workload == nil {
		return ""
	}
	return onObject(func(o *object) bool { return workload.reads(o) && (hasData(o) || hasPassword(o)) }, func(a *author, o *object) {
		if hasPassword(o) {
			o.Password = a.password()
		} else {
			o.Data[a.keyOf(o)] = a.valueFor(o.Kind)
		}
	})(a)
}
