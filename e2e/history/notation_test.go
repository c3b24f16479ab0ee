package history

import (
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"example.com/bootstrap/e2e/sopstest"
)

// notation is a way to write a config down. It has no bearing on what the config means, so the oracle ignores it.
type notation struct {
	Layers layering
	// Variables spreads the variables over all their sources. Without it they come from the environment.
	Variables bool
	Encrypted encryption
}

type layering string

const (
	extended layering = "extends"
	repeated layering = "a repeated -c"
)

// encryption says what sops has encrypted.
type encryption string

const (
	encryptedSecrets   encryption = "Secrets' files"
	encryptedVariables encryption = "variables"
)

const (
	baseFolder = "base"
	// overridden is a value that a layer or source of higher rank has to replace.
	overridden = "overridden"
)

func (a *author) newNotation() (n notation) {
	if a.layers {
		n.Layers, n.Variables = pick(a, "", extended, extended, repeated), a.chance(70)
	}
	if a.sops {
		n.Encrypted = pick(a, encryptedSecrets, encryptedVariables)
	}
	return n
}

func (n notation) features() (names []string) {
	if n.Layers != "" {
		names = append(names, "layers by "+string(n.Layers))
	}
	if n.Variables {
		names = append(names, "variables from all sources")
	}
	if n.Encrypted != "" {
		names = append(names, "encrypted "+string(n.Encrypted))
	}
	return names
}

// writer writes one config's files, as JSON, which is YAML too. It collects what a run needs beside them.
type writer struct {
	*history
	notation
	arguments, environment []string
	// These are the variables of the top layer, the base, and the files of variables.
	vars, baseVars, varsFile, encryptedVars fields
	dotenv                                  strings.Builder
}

// writeFiles returns the arguments and the environment with which a run gets that config.
func (h *history) writeFiles(c config, stateNamespace string) (arguments, environment []string) {
	w := &writer{history: h, notation: c.Notation, vars: fields{}, baseVars: fields{}, varsFile: fields{}, encryptedVars: fields{}}
	addons, baseAddons := fields{}, fields{}
	top := fields{"name": h.Name, "state_namespace": stateNamespace, "addons": addons}
	base := fields{"name": h.Name, "state_namespace": stateNamespace, "addons": baseAddons}
	lowest, folder := top, ""
	if w.Layers != "" {
		lowest, folder = base, baseFolder
	}
	setIf(c.History != nil, lowest, "history", c.History)
	setIf(c.HelmReleases, top, "helm_releases", true)
	for _, a := range c.Addons {
		keys := w.keysOf(a, folder)
		if addons[a.Name] = keys; w.Layers != "" {
			baseAddons[a.Name], addons[a.Name] = splitKeys(keys)
		}
		if a.isInstance() {
			lowest["addon_paths"] = []string{"definitions"}
			w.writeAll(filepath.Join(folder, "definitions", definitionName), definitionFiles)
		}
	}
	w.writeVariables(top, lowest, folder)
	if w.Layers != "" {
		baseAddons["retired"], addons["retired"] = fields{"objects": []fields{strayObject()}}, fields{"enabled": false}
		basePath := filepath.Join(baseFolder, "cluster.yml")
		w.write(basePath, toJSON(base))
		if w.Layers == repeated {
			w.arguments = append(w.arguments, "-c", basePath, "-c", "cluster.yml")
		} else {
			top["extends"] = []string{basePath}
			delete(top, "name")
			delete(top, "state_namespace")
		}
	}
	w.write("cluster.yml", toJSON(top))
	return w.arguments, w.environment
}

// keysOf writes an addon's files into a folder, and gives its entry for a layer in that folder.
func (w *writer) keysOf(a *addon, folder string) fields {
	var documents, encrypted []string
	var inline, createdOnce, recreated, edits []fields
	for _, o := range a.Objects {
		switch {
		case o.Password != "": // Variables expand only in cluster.yml.
			inline = append(inline, o.manifests(w.secret(o.Name, o.Password))...)
		case a.isInstance(): // It can have no source of its own.
			inline = append(inline, o.manifests("")...)
		case w.Encrypted == encryptedSecrets && o.Kind == "Secret" && hasData(o):
			encrypted = append(encrypted, toJSON(o.manifests("")[0]))
		default:
			for _, m := range o.manifests("") {
				documents = append(documents, toJSON(m))
			}
		}
		if target := (fields{"kind": o.Kind, "name": o.Name}); o.Role == createOnly {
			createdOnce = append(createdOnce, target)
		} else if o.Kind == "StatefulSet" {
			recreated = append(recreated, target)
		}
	}
	for _, e := range a.Edits {
		value := e.Value
		if e.site().kind == "Secret" {
			value = w.secret(a.Name+"_"+e.Site, value)
		}
		edits = append(edits, e.site().entry(w.targetNamespace(), value))
	}
	var manifests []string
	if len(documents) > 0 {
		manifests = append(manifests, a.Name+".yml")
		w.write(filepath.Join(folder, a.Name+".yml"), strings.Join(documents, "\n---\n"))
	}
	if len(encrypted) > 0 {
		manifests = append(manifests, a.Name+".sops.yml")
		w.write(filepath.Join(folder, a.Name+".sops.yml"), w.encrypt(strings.Join(encrypted, "\n---\n"), "--encrypted-regex", "^stringData$"))
	}
	keys := fields{"namespace": a.Namespace}
	if w.Variables {
		keys["namespace"] = w.variable("NAMESPACE_"+a.Name, a.Namespace)
	}
	setIf(a.Disabled, keys, "enabled", false)
	setIf(a.RestartOnChange, keys, "restart_on_change", true)
	setIf(len(manifests) > 0, keys, "manifests", manifests)
	setIf(len(inline) > 0, keys, "objects", inline)
	setIf(len(createdOnce) > 0, keys, "create_only", createdOnce)
	setIf(len(recreated) > 0, keys, "recreate", recreated)
	setIf(len(edits) > 0, keys, "edits", edits)
	setIf(a.isInstance(), keys, "size", a.Size)
	setIf(a.isInstance() && a.Name != definitionName, keys, "from", definitionName)
	if a.Chart != nil {
		keys["chart"], keys["values"] = fields{"path": "chart"}, a.Chart.values(w.secret("chart", a.Chart.Password))
		w.writeAll(filepath.Join(folder, "chart"), a.Chart.files())
	}
	return keys
}

// splitKeys gives two entries that merge into an addon's. The lower has the paths, and values that must not come through.
func splitKeys(keys fields) (lower, upper fields) {
	lower, upper = maps.Clone(keys), fields{}
	wrong := fields{"namespace": overridden, "enabled": false, "restart_on_change": true, "objects": []fields{strayObject()}, "create_only": []fields{{"kind": ".*"}}}
	for key, value := range wrong {
		// Where the addon lacks the key, the upper layer gets a null.
		lower[key], upper[key] = value, keys[key]
	}
	if values, has := keys["values"].(fields); has {
		lower["values"] = fields{"mode": overridden, "extra": true, "password": values["password"]}
		upper["values"] = fields{"mode": values["mode"], "extra": nil}
		setIf(values["extra"].(bool), upper["values"].(fields), "extra", true)
	}
	if edits, _ := keys["edits"].([]fields); len(edits) > 1 {
		lower["edits"], upper["edits"] = edits[:1], edits[1:]
	}
	return lower, upper
}

// strayObject is in no model, so the oracle objects if it is ever installed.
func strayObject() fields { return manifest("ConfigMap", overridden, fields{}) }

func (w *writer) secret(owner, value string) string {
	name := "PASSWORD_" + strings.ToUpper(owner)
	if w.Encrypted == encryptedVariables {
		w.encryptedVars[name] = value
		return "${" + name + "}"
	}
	return w.variable(name, value)
}

// variable defines a variable in a source that its name and value pick, and gives the text that stands for it.
// The source of the next lower rank gets another value.
func (w *writer) variable(name, value string) string {
	sources := []func(value string){
		func(value string) { w.environment = append(w.environment, name+"="+value) },
		func(value string) { w.varsFile[name] = value },
		func(value string) { w.dotenv.WriteString(name + "=" + value + "\n") },
		func(value string) { w.baseVars[name] = value },
		func(value string) { w.vars[name] = value },
		func(value string) { w.arguments = append(w.arguments, "--var", name+"="+value) },
	}
	rank := 0
	if w.Variables {
		rank = int(crc32.ChecksumIEEE([]byte(name+value)) % uint32(len(sources)+1))
	}
	if rank == len(sources) {
		w.write(filepath.Join("texts", name), value)
		w.vars[name] = "${file:texts/" + name + "}"
	} else if sources[rank](value); rank > 0 {
		sources[rank-1](overridden)
	}
	return "${" + name + "}"
}

// writeVariables puts the files of variables into the lowest layer, which is in that folder, and may be the top one.
func (w *writer) writeVariables(top, lowest fields, folder string) {
	var files []any
	add := func(name, text string) {
		files = append(files, name)
		w.write(filepath.Join(folder, name), text)
	}
	if len(w.varsFile) > 0 {
		add("vars.json", toJSON(w.varsFile))
	}
	if w.dotenv.Len() > 0 {
		add("vars.env", w.dotenv.String())
	}
	if len(w.encryptedVars) > 0 {
		add("vars.sops.yml", w.encrypt(toJSON(w.encryptedVars)))
	}
	if w.Variables {
		files = append(files, fields{"path": "absent.yml", "optional": true})
		lowest["vars"] = w.baseVars
		maps.Copy(child(top, "vars"), w.vars)
	}
	setIf(len(files) > 0, lowest, "vars_files", files)
}

// encrypt runs the real sops, once for each text.
func (w *writer) encrypt(plain string, flags ...string) string {
	if w.key == nil {
		w.key = sopstest.NewKey(w.T)
	}
	if w.ciphertexts[plain] == "" {
		w.ciphertexts[plain] = w.key.Encrypt("yaml", plain, flags...)
	}
	w.environment = append(w.environment, w.key.Env()...)
	return w.ciphertexts[plain]
}

func (w *writer) write(name, text string) {
	path := filepath.Join(w.Dir, name)
	w.inputs[path] = true
	must(w.T, os.MkdirAll(filepath.Dir(path), 0o755))
	must(w.T, os.WriteFile(path, []byte(text), 0o644))
}

func (w *writer) writeAll(folder string, files map[string]string) {
	for name, text := range files {
		w.write(filepath.Join(folder, name), text)
	}
}
