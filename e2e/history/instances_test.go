package history

// definitionName is that of an addon folder. An addon of any other name gets it through `from`.
const definitionName = "kit"

// definitionFiles give each instance a ConfigMap of its own, and one that the instances of a namespace share.
var definitionFiles = map[string]string{
	"addon.yml":              `{description: A kit, version: 1.0.0, options: {properties: {size: {type: string}}}}`,
	"resources/own.yml.tmpl": `{apiVersion: v1, kind: ConfigMap, metadata: {name: of-{{ .Name }} }, data: {size: {{ toJson .Options.size }} }}`,
	"resources/common.yml":   `{apiVersion: v1, kind: ConfigMap, metadata: {name: common}, data: {for: all}}`,
}

func (a *addon) isInstance() bool { return a.Size != "" }

func (a *addon) wantedAsInstance() (all []wanted) {
	for _, m := range []fields{
		manifest("ConfigMap", "of-"+a.Name, fields{"data": fields{"size": a.Size}}),
		manifest("ConfigMap", "common", fields{"data": fields{"for": "all"}}),
	} {
		all = append(all, wanted{id: idIn(a.Namespace, m), addon: a.Name, manifest: m})
	}
	return all
}

func (a *author) newInstance(name string) *addon {
	return &addon{Name: name, Namespace: a.name, Size: a.fresh("size")}
}
