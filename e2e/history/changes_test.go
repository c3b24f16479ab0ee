package history

import (
	"fmt"
	"maps"
	"slices"
)

// change is a kind of change to the config.
type change struct {
	name   string
	weight int
	// make changes the author's config and says what it changed, or gives "" if the config has no place for it.
	make func(a *author) string
}

var changes = []change{
	{"add a label", 2, onObject(anyObject, func(a *author, o *object) { o.Labels = with(o.Labels, a.fresh("label"), "set") })},
	{"drop the labels", 3, onObject(func(o *object) bool { return len(o.Labels) > 0 }, func(_ *author, o *object) { o.Labels = nil })},
	{"mark or unmark as kept", 2, onObject(canBeKept, func(a *author, o *object) { o.Keep = toggled(o.Keep, a.keep()) })},
	{"add a key", 2, onObject(hasData, func(a *author, o *object) { o.Data[a.fresh("key")] = a.valueFor(o.Kind) })},
	{"change a key", 4, onObject(hasData, func(a *author, o *object) { o.Data[a.keyOf(o)] = a.valueFor(o.Kind) })},
	{"drop a key", 4, onObject(func(o *object) bool { return hasData(o) && len(o.Data) > 1 }, func(a *author, o *object) { delete(o.Data, a.keyOf(o)) })},
	{"change a variable", 8, onObject(hasPassword, func(a *author, o *object) { o.Password = a.password() })},
	{"add or drop a variable's ConfigMap", 1, onObject(hasPassword, func(_ *author, o *object) { o.Mirrored = !o.Mirrored })},
	{"change a Service's ports", 5, onObject(is("Service"), func(a *author, o *object) { o.Ports = a.changePorts(o.Ports, 1) })},

	{"set or drop serviceAccountName", 5, onObject(is("Deployment"), func(_ *author, o *object) { o.ServiceAccount = !o.ServiceAccount })},
	{"set or drop replicas", 2, onObject(isScaledByConfig, func(a *author, o *object) { o.Replicas = pick(a, nil, nil, new(0), new(2)) })},
	{"replace replicas by an autoscaler", 1, onObject(isScaledByConfig, func(_ *author, o *object) { o.Replicas, o.Autoscaled = nil, true })},
	{"set or drop the strategy", 2, onObject(is("Deployment"), func(_ *author, o *object) { o.Strategy = toggled(o.Strategy, "Recreate") })},
	{"change an immutable field", 6, onObject(is("StatefulSet"), func(a *author, o *object) { o.ServiceName = a.fresh("service") })},
	{"add or drop a container", 2, onObject(isWorkload, func(a *author, o *object) {
		if len(o.Containers) > 1 {
			o.Containers = without(o.Containers, pick(a, o.Containers...))
		} else {
			o.Containers = slices.Insert(o.Containers, a.IntN(2), a.newContainer())
		}
	})},
	{"rename a container", 4, onContainer(func(a *author, c *container) { c.Name = a.fresh("container") })},
	{"change an image", 2, onContainer(func(a *author, c *container) { c.Image = a.fresh("image:") })},
	{"change a probe", 2, onContainer(func(a *author, c *container) {
		c.Probe = pick(a, without([]string{"", "httpGet", "tcpSocket"}, c.Probe)...)
	})},
	{"change a container's ports", 2, onContainer(func(a *author, c *container) { c.Ports = a.changePorts(c.Ports, 0) })},
	{"change env", 5, onContainer(func(a *author, c *container) {
		c.Env = changeList(a, c.Env, 0, a.newVariable(), func(v *variable) { v.Name = a.fresh("VAR") }, func(v *variable) { v.Value = a.fresh("value") })
	})},

	{"change a chart's value", 6, onAddon(hasChart, func(a *author, in *addon) { in.Chart.Mode = pick(a, without(modes, in.Chart.Mode)...) })},
	{"change a chart's password", 3, onAddon(hasChart, func(a *author, in *addon) { in.Chart.Password = a.password() })},
	{"add or drop a chart's object", 4, onAddon(hasChart, func(_ *author, in *addon) { in.Chart.Extra = !in.Chart.Extra })},

	// These find a place only in a history with their feature, where they are to be a good part of the changes.
	{"write it another way", 15, func(a *author) string {
		a.config.Notation = a.newNotation()
		return fmt.Sprint(a.config.Notation.features())
	}},
	{"set history", 15, func(a *author) string {
		if !a.shortHistory {
			return ""
		}
		a.config.History = pick(a, nil, new(0), new(1), new(2), new(3))
		return toJSON(a.config.History)
	}},
	{"turn helm_releases on or off", 8, func(a *author) string {
		a.config.HelmReleases = a.helm && !a.config.HelmReleases
		return fmt.Sprint(a.config.HelmReleases)
	}},
	{"change what a Helm release holds", 20, onAddon(hasChart, func(a *author, in *addon) {
		if a.helm {
			in.Chart.Mode, in.Chart.Extra = pick(a, modes...), a.chance(50)
		}
	})},
	{"change an instance's option", 15, onAddon((*addon).isInstance, func(a *author, in *addon) { in.Size = a.fresh("size") })},
	{"change a used object", 50, (*author).changeUsedObject},
	{"use an object, or stop", 10, (*author).changeUses},
	{"turn restart_on_change on or off", 10, onAddon(anyAddon, func(a *author, in *addon) { in.RestartOnChange = a.restarts && !in.RestartOnChange })},
	{"add an edit", 25, func(a *author) string { return a.addEdit(pick(a, a.config.enabled()...), pick(a, sites...)) }},
	{"change an edit", 25, onEdit(changeEdit)},
	{"give another addon the same edit", 15, onEdit(copyEdit)},
	{"move an edit", 25, onEdit(moveEdit)},
	{"drop an edit", 35, onEdit(dropEdit)},

	{"add an object", 4, func(a *author) string { return a.place(a.newObject()) }},
	{"add an object that exists", 1, func(a *author) string {
		// Its owner makes it after the first step, in the first namespace.
		to := pick(a, a.config.Addons...)
		if len(a.steps) == 1 || to.Namespace != a.name || slices.ContainsFunc(a.config.Addons, hasShared) {
			return ""
		}
		to.Objects = append(to.Objects, &object{Kind: "ConfigMap", Name: sharedName, Role: shared, Data: a.newData()})
		return "to " + to.Name
	}},
	{"drop an object", 8, func(a *author) string {
		from, o := a.findObject(anyObject)
		if o == nil {
			return ""
		}
		from.Objects = without(from.Objects, o)
		return fmt.Sprintf("%s from %s", o, from.Name)
	}},
	{"move an object", 4, func(a *author) string {
		from, o := a.findObject(func(o *object) bool { return o.Role != shared })
		to := pick(a, a.config.Addons...)
		if o == nil || to == from {
			return ""
		}
		from.Objects, to.Objects = without(from.Objects, o), append(to.Objects, o)
		return fmt.Sprintf("%s from %s to %s", o, from.Name, to.Name)
	}},

	{"add an addon", 1, func(a *author) string {
		added := a.newAddon()
		a.config.Addons = append(a.config.Addons, added)
		return fmt.Sprintf("%s with %s", added.Name, added.Objects[0])
	}},
	{"rename an addon", 4, onAddon(anyAddon, func(a *author, in *addon) { in.Name = a.fresh("addon") })},
	{"disable an addon", 2, onAddon(anyAddon, func(_ *author, in *addon) { in.Disabled = true })},
	{"drop an addon", 2, onAddon(anyAddon, func(a *author, in *addon) { a.config.Addons = without(a.config.Addons, in) })},
	{"enable an addon", 8, func(a *author) string {
		i := slices.IndexFunc(a.config.Addons, func(in *addon) bool { return in.Disabled })
		if i < 0 {
			return ""
		}
		a.config.Addons[i].Disabled = false
		return a.config.Addons[i].Name
	}},
	// A chart stays where it is: the move would be an upgrade, which renders less than a new cluster gets.
	{"change an addon's namespace", 2, onAddon(func(in *addon) bool { return !hasChart(in) && !hasShared(in) }, func(a *author, in *addon) {
		in.Namespace = without([]string{a.name, a.name + secondNamespace}, in.Namespace)[0]
	})},
	{"go back to the config of two steps ago", 3, func(a *author) string {
		if len(a.earlier.Addons) == 0 {
			return ""
		}
		a.config = a.earlier.clone()
		return a.config.String()
	}},
}

// changeConfig adds that many changes, each of which leaves a valid config.
func (a *author) changeConfig(count int) {
	for count > 0 {
		before := a.config.clone()
		c := pickWeighted(a, changes, func(c change) int { return c.weight })
		detail := c.make(a)
		// An addon with no objects is an error, so it goes with its last one.
		a.config.Addons = slices.DeleteFunc(a.config.Addons, (*addon).isEmpty)
		if detail == "" || len(a.config.enabled()) == 0 || toJSON(before) == toJSON(a.config) {
			a.config = before
			continue
		}
		a.saveConfig("config: "+c.name, detail)
		count--
	}
}

func onObject(fits func(*object) bool, change func(*author, *object)) func(*author) string {
	return func(a *author) string {
		_, o := a.findObject(fits)
		if o == nil {
			return ""
		}
		before := o.leaves()
		change(a, o)
		return fmt.Sprintf("%s %s", o, differing(before, o.leaves()))
	}
}

// leaves serves to describe a change.
func (o *object) leaves() leaves { return flatten(o.manifests(o.Password)[0]) }

func onContainer(change func(*author, *container)) func(*author) string {
	return onObject(isWorkload, func(a *author, o *object) { change(a, pick(a, o.Containers...)) })
}

func onAddon(fits func(*addon) bool, change func(*author, *addon)) func(*author) string {
	return func(a *author) string {
		for _, in := range shuffled(a, a.config.enabled()) {
			if name := in.Name; fits(in) {
				if change(a, in); in.Name != name {
					return name + " to " + in.Name
				}
				return name
			}
		}
		return ""
	}
}

func (a *author) findObject(fits func(*object) bool) (*addon, *object) {
	for _, in := range shuffled(a, a.config.enabled()) {
		for _, o := range shuffled(a, in.Objects) {
			if fits(o) {
				return in, o
			}
		}
	}
	return nil, nil
}

func (a *author) place(o *object) string {
	to := pick(a, a.config.enabled()...)
	to.Objects = append(to.Objects, o)
	return fmt.Sprintf("%s to %s", o, to.Name)
}

func anyObject(*object) bool            { return true }
func is(kind string) func(*object) bool { return func(o *object) bool { return o.Kind == kind } }
func hasData(o *object) bool            { return len(o.Data) > 0 && o.Role != placeholder }
func hasPassword(o *object) bool        { return o.Password != "" }
func isWorkload(o *object) bool         { return len(o.Containers) > 0 }
func isScaledByConfig(o *object) bool   { return o.Kind == "Deployment" && !o.Autoscaled }
func anyAddon(*addon) bool              { return true }
func hasChart(a *addon) bool            { return a.Chart != nil }

func hasShared(a *addon) bool {
	return slices.ContainsFunc(a.Objects, func(o *object) bool { return o.Role == shared })
}

func (a *author) keyOf(o *object) string { return pick(a, slices.Sorted(maps.Keys(o.Data))...) }

func (a *author) valueFor(kind string) string {
	if kind == "Secret" {
		return a.password()
	}
	return a.fresh("value")
}

func (a *author) changePorts(ports []port, least int) []port {
	return changeList(a, ports, least, a.newPort(), func(p *port) { p.Name = a.fresh("port") }, func(p *port) { p.Number = a.newPort().Number })
}

// changeList adds an entry, drops one, reverses the list, or alters an entry in one of the given ways.
func changeList[T comparable](a *author, list []T, least int, added T, alterations ...func(*T)) []T {
	switch way := a.IntN(3 + len(alterations)); {
	case way == 0 || len(list) == 0:
		return slices.Insert(list, a.IntN(len(list)+1), added)
	case way == 1 && len(list) > least:
		return without(list, pick(a, list...))
	case way == 2:
		slices.Reverse(list)
	default:
		pick(a, alterations...)(&list[a.IntN(len(list))])
	}
	return list
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == item })
}

func with(data map[string]string, key, value string) map[string]string {
	if data == nil {
		data = map[string]string{}
	}
	data[key] = value
	return data
}

func toggled(value, set string) string {
	if value != "" {
		return ""
	}
	return set
}
