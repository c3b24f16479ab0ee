package redact

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/bootstrap/internal/manifest"
)

// Learn makes values secret.
func (r *Redactor) Learn(values ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = append(r.pending, values...)
}

// LearnVariable makes a variable's value secret if its name looks like a credential's, and otherwise
// once a Secret contains it. Call it before learning the Secrets.
func (r *Redactor) LearnVariable(name, value string) {
	if isCredentialKey(name) || strings.HasSuffix(name, "_KEY") {
		r.learnUnderKey(name, value)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.variables.add(strings.TrimSpace(value))
}

// LearnNames keeps the names of objects, namespaces or addons readable, even where a Secret has one as its value.
func (r *Redactor) LearnNames(names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.names == nil {
		r.names = map[string]bool{}
	}
	for _, name := range names {
		r.names[name] = true
	}
}

// LearnObject learns the name of an object and, if it is a Secret, its values.
func (r *Redactor) LearnObject(content map[string]any) {
	r.LearnNames(manifest.Text(content, "metadata", "name"), manifest.Text(content, "metadata", "namespace"))
	r.mu.RLock()
	mayHoldNames := r.mayHoldNames
	r.mu.RUnlock()
	if isSecret(content) {
		r.LearnSecret(content)
	} else if mayHoldNames && content["kind"] != manifest.CRD.Kind {
		r.learnSecretNames("", content["spec"])
	}
}

func isSecret(content map[string]any) bool {
	return content["kind"] == manifest.Secret.Kind && content["apiVersion"] == "v1"
}

// LearnSecret learns a Secret's values. They may be of any type, since the server's refusal of a malformed Secret quotes them.
func (r *Redactor) LearnSecret(content map[string]any) {
	for _, field := range []string{"data", "stringData"} { // Diffs show the keys, and settings such as secretKey name them.
		r.LearnNames(slices.Collect(maps.Keys(manifest.Map(content, field)))...)
	}
	values := scalarsOf(content["stringData"])
	for _, encoded := range scalarsOf(content["data"]) {
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		// A value that was never encoded may be valid base64 by chance, and then decodes to noise.
		if err != nil || !utf8.Valid(decoded) {
			values = append(values, encoded)
		}
		if err == nil {
			values = append(values, string(decoded))
		}
	}
	r.LearnHeld(manifest.Text(content, "metadata", "namespace"), values...)
}

// scalarsOf lists the texts and numbers at any depth of a value, as messages print them.
func scalarsOf(value any) []string {
	var found []string
	switch value := value.(type) {
	case nil, bool:
	case string:
		return []string{value}
	case float64:
		return []string{fmt.Sprint(value), strconv.FormatFloat(value, 'f', -1, 64)}
	case int64: // Helm reads every number as a float.
		return []string{fmt.Sprint(value), fmt.Sprint(float64(value))}
	case map[string]any:
		for _, child := range value {
			found = append(found, scalarsOf(child)...)
		}
	case []any:
		for _, child := range value {
			found = append(found, scalarsOf(child)...)
		}
	default:
		return []string{fmt.Sprint(value)}
	}
	return found
}

// learnSecretNames learns the names of the Secrets that an object refers to.
func (r *Redactor) learnSecretNames(key string, value any) {
	switch value := value.(type) {
	case string:
		if key == "secretName" {
			r.LearnNames(value)
		}
	case []any:
		for _, item := range value {
			r.learnSecretNames(key, item)
		}
	case map[string]any:
		if key == "secretRef" || key == "secretKeyRef" || key == "secret" || key == "imagePullSecrets" {
			r.LearnNames(manifest.Text(value, "name"))
		}
		for key, child := range value {
			r.learnSecretNames(key, child)
		}
	}
}

// credentialGroups are the keys of mappings whose entries are credentials, whatever their own keys.
var credentialGroups = setOf("secret secrets secretData stringData credentials passwords tokens")

// LearnSettings learns the credentials at any depth of a config, a chart's values or a patch:
// those in URLs, those under a key such as `password`, and the values of inline Secrets.
func (r *Redactor) LearnSettings(settings any) { r.learnSetting("", false, settings) }

// learnSetting takes the value of key. inGroup says that the key is in one of credentialGroups.
func (r *Redactor) learnSetting(key string, inGroup bool, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			r.learnSetting(key, false, item)
		}
	case map[string]any:
		if isSecret(value) {
			r.LearnObject(value)
		}
		for childKey, child := range value {
			if childKey == "value" { // as in an env entry, a JSON patch, or `password: {value: ...}`
				r.learnSetting(manifest.Text(value, "name")+manifest.Text(value, "path"), false, child)
				childKey = key
			}
			r.learnSetting(childKey, credentialGroups[key], child)
		}
	default:
		for _, text := range scalarsOf(value) {
			if (isCredentialKey(key) || (inGroup && isDistinctive(text) && !referenceKey.MatchString(wordsOf(key)))) && !isPath(text) {
				r.learnUnderKey(key, text)
			}
			r.Learn(credentialsIn(text)...)
		}
	}
}

func (r *Redactor) learnUnderKey(key, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = append(r.pending, value)
	r.mayHoldNames = r.mayHoldNames || strings.Contains(strings.ToLower(key), "secret")
}
