package history

// blueprint is a way to make a new object for a config.
type blueprint struct {
	weight int
	make   func(a *author) *object
}

var blueprints = []blueprint{
	{6, func(a *author) *object { return &object{Kind: "ConfigMap", Name: a.fresh("map"), Data: a.newData()} }},
	{3, func(a *author) *object {
		return &object{Kind: "Secret", Name: a.fresh("secret"), Data: map[string]string{"token": a.password(), "key": a.password()}}
	}},
	{4, func(a *author) *object {
		return &object{Kind: "Secret", Name: a.fresh("login"), Password: a.password(), Mirrored: a.chance(80)}
	}},
	{3, func(a *author) *object {
		return &object{Kind: "Secret", Name: a.fresh("once"), Role: createOnly, Data: map[string]string{"token": a.password()}}
	}},
	{3, func(a *author) *object {
		return &object{Kind: "Secret", Name: a.fresh("blank"), Role: placeholder, Data: pick(a, nil, map[string]string{"token": ""})}
	}},
	{4, func(a *author) *object {
		return &object{Kind: "Service", Name: a.fresh("service"), Ports: []port{a.newPort(), a.newPort()}[:1+a.IntN(2)]}
	}},
	{3, (*author).newDeployment},
	{2, (*author).newStatefulSet},
	{2, func(a *author) *object { return &object{Kind: "PersistentVolumeClaim", Name: a.fresh("claim")} }},
	{4, func(a *author) *object {
		return &object{Kind: "Widget", Name: a.fresh("widget"), Data: a.newData(), Storage: pick(a, "", ownedClaim, claimThroughLink, claimWithFinalizer)}
	}},
}

// newObject seldom gives a CRD, as each one slows the whole cluster.
func (a *author) newObject() *object {
	if a.chance(1) {
		return &object{Kind: "CustomResourceDefinition", Name: "gadgets." + a.fresh("g") + "." + a.name + ".test"}
	}
	o := pickWeighted(a, blueprints, func(b blueprint) int { return b.weight }).make(a)
	if canBeKept(o) && a.chance(10) {
		o.Keep = a.keep()
	}
	return o
}

// canBeKept leaves out a StatefulSet, which the config asks to have recreated.
func canBeKept(o *object) bool { return o.Role == ordinary && o.Kind != "StatefulSet" }

func (a *author) keep() string { return pick(a, "keep", "keep", "Keep", "KEEP") }

func (a *author) newData() map[string]string {
	return map[string]string{a.fresh("key"): a.fresh("value"), a.fresh("key"): a.fresh("value")}
}

func (a *author) newDeployment() *object {
	return &object{Kind: "Deployment", Name: a.fresh("web"), Replicas: new(0), ServiceAccount: a.chance(50), Containers: []*container{a.newContainer()}}
}

func (a *author) newStatefulSet() *object {
	return &object{Kind: "StatefulSet", Name: a.fresh("db"), Replicas: new(1), ServiceName: "first", Containers: []*container{a.newContainer()}}
}

func (a *author) newContainer() *container {
	return &container{
		Name: a.fresh("container"), Image: a.fresh("image:"), Probe: pick(a, "", "httpGet", "httpGet"),
		Env: []variable{a.newVariable(), a.newVariable()}, Ports: []port{a.newPort()},
	}
}

func (a *author) newVariable() variable { return variable{a.fresh("VAR"), a.fresh("value")} }

func (a *author) newPort() port {
	name := a.fresh("port")
	return port{name, 1000 + a.serial}
}

func (a *author) newAddon() *addon {
	return &addon{Name: a.fresh("addon"), Namespace: a.name, Objects: []*object{a.newObject()}}
}

func (a *author) firstConfig() config {
	c := config{Addons: []*addon{a.newAddon(), a.newAddon()}, Notation: a.newNotation()}
	for range 1 + a.IntN(2) {
		to := pick(a, c.Addons...)
		to.Objects = append(to.Objects, a.newObject())
	}
	if a.restarts {
		a.addReader(c)
	} else if a.chance(60) {
		c.Addons[0].Objects = append(c.Addons[0].Objects, a.newDeployment())
	}
	if c.HelmReleases = a.helm && a.chance(80); a.chance(25) || a.helm {
		c.Addons[1].Chart = &chart{Mode: modes[0], Password: a.password(), Extra: a.chance(50), Guard: pick(a, guards...), Hooks: a.chance(50)}
	}
	if a.shortHistory {
		c.History = new(1 + a.IntN(3))
	}
	if a.instances {
		c.Addons = append(c.Addons, a.newInstance(definitionName), a.newInstance(a.fresh("addon")))
	}
	return c
}
