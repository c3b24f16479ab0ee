package apply

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"maps"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/internal/manifest"
)

// Desired is a manifest as we send it: less status, server-set metadata and empty placeholders.
type Desired struct {
	*unstructured.Unstructured
	Hash string
	Size int // in bytes, as JSON

	// Implied marks a Namespace that must exist, though no manifest says what it holds.
	Implied bool
	// Recreate lets a change of an immutable field delete the object.
	Recreate bool
	// Adopt lets us take the object from whoever made it.
	Adopt bool
	// OwnUID is the object that the record knows as ours, even if it has lost our mark.
	OwnUID types.UID
	// Bundles hashes the manifest's CA bundles, and KnownBundles those that an earlier run wrote.
	Bundles, KnownBundles string
}

// Prepare turns a manifest into what is sent.
func Prepare(o *manifest.Object) *Desired {
	if kind := o.GroupKind(); kind == manifest.Secret || manifest.MakesPods(kind) || len(caBundleHolders(o.Unstructured)) > 0 {
		o = o.Copy()
	} else {
		o = o.CopyMetadata()
	}
	content := o.Object
	delete(content, "status")
	// Found in manifests that were exported from a cluster.
	for _, field := range []string{
		"managedFields", "resourceVersion", "uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "generation", "selfLink",
	} {
		unstructured.RemoveNestedField(content, "metadata", field)
	}
	unstructured.RemoveNestedField(content, "metadata", "annotations", OwnerAnnotation)
	dropEmptyMaps(o)
	var bundles []byte
	for _, holder := range caBundleHolders(o.Unstructured) {
		// "Cg==", a lone line end, is kubebuilder's stand-in.
		if bundle := manifest.Text(holder.content, "caBundle"); bundle == "" || bundle == "Cg==" {
			delete(holder.content, "caBundle")
		} else {
			bundles = append(bundles, bundle...)
		}
	}
	if o.GroupKind() == manifest.ClusterRole && content["aggregationRule"] != nil {
		delete(content, "rules")
	}
	if o.GroupKind() == manifest.Secret {
		foldStringData(content)
	}
	// The namespace is part of the identity, and only a guess while the kind is not served.
	encoded, _ := json.Marshal(o.InNamespace("").Object) // It was read from JSON.
	d := &Desired{Unstructured: o.Unstructured, Hash: Digest(encoded), Size: len(encoded)}
	if len(bundles) > 0 {
		d.Bundles = Digest(bundles)
	}
	return d
}

// dropEmptyMaps leaves out maps that the server doesn't store while they are empty.
// Whoever adds the first key would take the map from us, which would look like drift.
func dropEmptyMaps(o *manifest.Object) {
	drop := func(parent map[string]any, keys ...string) {
		for _, key := range keys {
			if entries, isMap := parent[key].(map[string]any); parent[key] == nil || (isMap && len(entries) == 0) {
				delete(parent, key)
			}
		}
	}
	drop(manifest.Map(o.Object, "metadata"), "labels", "annotations")
	if o.GroupKind() == manifest.ConfigMap {
		drop(o.Object, "data", "binaryData")
	}
	if manifest.MakesPods(o.GroupKind()) {
		drop(manifest.Map(o.Object, "spec", "template", "metadata"), "labels", "annotations")
	}
}

// Digest is the hash that records hold.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// foldStringData does what the server would. Sent as stringData, a key has no owner, and so is never removed.
func foldStringData(secret map[string]any) {
	data := manifest.Map(secret, "data")
	if data == nil && secret["data"] != nil {
		return // Malformed, which the server will say.
	}
	if data == nil {
		data = map[string]any{}
	}
	plain := manifest.Map(secret, "stringData")
	maps.DeleteFunc(plain, func(key string, value any) bool {
		text, isText := value.(string)
		if isText || value == nil {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
		return isText || value == nil
	})
	if len(plain) == 0 && (plain != nil || secret["stringData"] == nil) {
		delete(secret, "stringData")
	}
	if secret["data"] = data; len(data) == 0 {
		delete(secret, "data")
	}
}

var quotedValue = regexp.MustCompile(`(, got |Invalid value: ).*`)

// Redact takes a Secret's values out of a message, as the server and webhooks may quote them.
func (d *Desired) Redact(message string) string {
	if d.GroupVersionKind().GroupKind() != manifest.Secret {
		return message
	}
	// A value of the wrong type comes back in Go's notation, which no search would find.
	if strings.Contains(message, "expected ") {
		message = quotedValue.ReplaceAllString(message, "${1}"+hidden)
	}
	for _, value := range manifest.Map(d.Object, "data") {
		encoded, _ := value.(string)
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		for _, form := range []string{encoded, strings.TrimSpace(string(decoded))} {
			if len(form) >= minSecretLength {
				message = strings.ReplaceAll(message, form, hidden)
			}
		}
	}
	return message
}

const (
	hidden = "(hidden)"
	// Hiding a shorter value would garble the message, and show the value by where it garbles.
	minSecretLength = 4
)
