package history

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// config is the model of a cluster.yml and its files. Its fields are exported so that clone can copy them.
type config struct {
	Addons   []*addon
	Notation notation
	// History is nil where the file lacks the key.
	History      *int
	HelmReleases bool
}

type addon struct {
	Name, Namespace string
	Disabled        bool
	Objects         []*object
	Chart           *chart
	Edits           []*alteration
	RestartOnChange bool
	// Size is the option of an instance of the definition, and "" for any other addon.
	Size string
	// spared are the objects that a rollback to this addon leaves alone.
	spared []id
}

// role says which of the documented rules apply to an object.
type role string

const (
	ordinary    role = ""
	createOnly  role = "create_only"
	placeholder role = "placeholder" // a Secret that a person is to fill
	generated   role = "generated"   // a Secret with a value that the chart makes up
	shared      role = "shared"      // it was there before the config had it
	lastingHook role = "hook"
	passingHook role = "hook that goes on success"
)

// object is one object of an addon, with the fields that histories vary. It may bring others with it, such as its ServiceAccount.
type object struct {
	Kind, Name string
	Role       role
	Labels     map[string]string
	// Keep is the value of helm.sh/resource-policy.
	Keep string
	// Data is that of a ConfigMap or Secret, or the spec of a Widget.
	Data map[string]string

	// Password reaches a Secret through a variable. With Mirrored it also stands in a ConfigMap.
	Password string
	Mirrored bool

	// Ports are a Service's.
	Ports []port

	Containers     []*container
	Uses           []use
	ServiceAccount bool
	Replicas       *int
	Autoscaled     bool
	Strategy       string
	// ServiceName is a field of a StatefulSet that can't change.
	ServiceName string

	// Storage says how a Widget's operator gives it a claim.
	Storage storage
}

type container struct {
	Name, Image string
	Env         []variable
	Ports       []port
	// Probe is the handler of the readiness probe, if there is one.
	Probe string
}

type variable struct{ Name, Value string }

type port struct {
	Name   string
	Number int
}

// id identifies an object in the cluster.
type id struct{ Kind, Namespace, Name string }

func (i id) String() string { return i.Kind + " " + strings.TrimPrefix(i.Namespace+"/"+i.Name, "/") }

// wanted is an object that a config asks for.
type wanted struct {
	id
	addon string
	role  role
	// manifest has the values of variables in it. It is nil where the model can't know them all.
	manifest                fields
	autoscaled, isTemplated bool
	// ownsClaim is true if deleting it by hand would lose data through no fault of the product.
	ownsClaim bool
	// uses are a workload's, and restartOnChange is its addon's.
	uses            []use
	restartOnChange bool
}

func (w wanted) isHook() bool { return w.role == lastingHook || w.role == passingHook }

func (c config) clone() (copied config) {
	if err := json.Unmarshal([]byte(toJSON(c)), &copied); err != nil {
		panic(err)
	}
	return copied
}

// isEmpty is true for an addon that would be an error.
func (a *addon) isEmpty() bool {
	return len(a.Objects) == 0 && !hasChart(a) && !hasEdits(a) && !a.isInstance()
}

func (c config) enabled() []*addon {
	return slices.DeleteFunc(slices.Clone(c.Addons), func(a *addon) bool { return a.Disabled })
}

// addon gives nil unless the config has it enabled.
func (c config) addon(name string) *addon {
	for _, a := range c.enabled() {
		if a.Name == name {
			return a
		}
	}
	return nil
}

func (c config) isEnabled(name string) bool { return c.addon(name) != nil }

func (c config) historyLimit() int {
	if c.History == nil {
		return 10
	}
	return *c.History
}

// wanted lists what a new cluster would get, apart from Namespaces.
func (c config) wanted() (all []wanted) {
	for _, a := range c.enabled() {
		for _, o := range a.Objects {
			for i, manifest := range o.manifests(o.Password) {
				w := wanted{id: idIn(a.Namespace, manifest), addon: a.Name, manifest: manifest}
				if i == 0 {
					w.role, w.autoscaled, w.ownsClaim = o.Role, o.Autoscaled, o.Kind == "StatefulSet" || o.Storage != ""
					w.uses, w.restartOnChange = o.Uses, a.RestartOnChange
				}
				all = append(all, w)
			}
		}
		if a.Chart != nil {
			all = append(all, a.Chart.wanted(a)...)
		}
		if a.isInstance() {
			all = append(all, a.wantedAsInstance()...)
		}
		all = slices.DeleteFunc(all, func(w wanted) bool { return slices.Contains(a.spared, w.id) })
	}
	return all
}

func (c config) wantedByID() map[id]wanted {
	byID := map[id]wanted{}
	for _, w := range c.wanted() {
		byID[w.id] = w
	}
	return byID
}

func (c config) String() string {
	var addons []string
	for _, a := range c.Addons {
		var parts []string
		for _, o := range a.Objects {
			parts = append(parts, o.String())
		}
		if a.Chart != nil {
			parts = append(parts, a.Chart.String())
		}
		for _, e := range a.Edits {
			parts = append(parts, "the edit "+e.Site)
		}
		if a.isInstance() {
			parts = append(parts, "the definition")
		}
		if a.RestartOnChange {
			parts = append(parts, "restart_on_change")
		}
		addons = append(addons, fmt.Sprintf("%s has %s", a.Name, strings.Join(parts, ", ")))
	}
	if c.HelmReleases {
		addons = append(addons, "helm_releases")
	}
	if c.History != nil {
		addons = append(addons, fmt.Sprint("history: ", *c.History))
	}
	return strings.Join(append(addons, c.Notation.features()...), "; ")
}

func (o *object) String() string {
	if len(o.Uses) > 0 {
		return fmt.Sprintf("%s %s (uses %v)", o.Kind, o.Name, o.Uses)
	}
	if note := string(o.Role) + string(o.Storage); note != "" {
		return fmt.Sprintf("%s %s (%s)", o.Kind, o.Name, note)
	}
	return o.Kind + " " + o.Name
}
