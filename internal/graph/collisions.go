package graph

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

// claim is something that an object needs for itself: its name, a port of every node, or being the default class.
type claim struct {
	id           manifest.ID
	hostPort     int32
	protocol     corev1.Protocol
	defaultClass schema.GroupKind
}

// collision is a claim that two instances make.
type collision struct {
	claim
	object *manifest.Object // of the second instance
	key    string           // the key of cluster.yml that would part them, or ""
}

func (c collision) String() string {
	switch {
	case c.hostPort != 0:
		return fmt.Sprintf("the host port %d of %s", c.hostPort, c.object.ID())
	case !c.defaultClass.Empty():
		return fmt.Sprintf("%s as a second default", c.object.ID())
	}
	return c.id.String()
}

// defaultClassAnnotations holds the annotation that makes a class the cluster's default, by kind.
var defaultClassAnnotations = map[schema.GroupKind]string{
	manifest.IngressClass: "ingressclass.kubernetes.io/is-default-class",
	manifest.StorageClass: "storageclass.kubernetes.io/is-default-class",
}

// checkInstances fails if two instances of a definition collide, and says what would part them.
func (b *builder) checkInstances(stacks []*Stack) error {
	var problems []error
	for _, group := range instancesOf(stacks) {
		for i, second := range group {
			for _, first := range group[:i] {
				taken := b.claims(first)
				if found := collisions(taken, b.claims(second)); len(found) > 0 {
					problems = append(problems, describeCollisions(first, second, b.findKeys(taken, second, found)))
					break // Its collisions with further instances most likely have the same cure.
				}
			}
		}
	}
	return errors.Join(problems...)
}

// claims gives the object behind each claim of a stack. CRDs make none, as instances share them.
func (b *builder) claims(stack *Stack) map[claim]*manifest.Object {
	claims := map[claim]*manifest.Object{}
	for _, o := range stack.Active() {
		kind := o.GroupKind()
		if kind == manifest.CRD {
			continue
		}
		o = b.inScope(o, stack)
		claims[claim{id: o.ID()}] = o
		if annotation, isClass := defaultClassAnnotations[kind]; isClass && o.GetAnnotations()[annotation] == "true" {
			claims[claim{defaultClass: kind}] = o
		}
		if kind != manifest.DaemonSet { // The scheduler finds other nodes for the pods of other workloads.
			continue
		}
		pod := manifest.PodTemplate(o.Unstructured).Spec
		for _, container := range pod.Containers {
			for _, port := range container.Ports {
				if pod.HostNetwork {
					port.HostPort = port.ContainerPort
				}
				if port.HostPort != 0 && port.HostIP == "" {
					claims[claim{hostPort: port.HostPort, protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP)}] = o
				}
			}
		}
	}
	return claims
}

// collisions lists the claims of a second instance that clash with those of the first, sorted.
func collisions(first, second map[claim]*manifest.Object) []collision {
	var found []collision
	for c, o := range second {
		if other := first[c]; other != nil && clash(c, other, o) {
			found = append(found, collision{claim: c, object: o})
		}
	}
	slices.SortFunc(found, func(a, b collision) int { return strings.Compare(a.String(), b.String()) })
	return found
}

// clash reports whether two objects of different instances can't both have a claim that they make.
func clash(c claim, a, b *manifest.Object) bool {
	switch kind := a.GroupKind(); {
	case c.hostPort != 0:
		return surelyShareNodes(manifest.PodTemplate(a.Unstructured).Spec, manifest.PodTemplate(b.Unstructured).Spec)
	case !c.defaultClass.Empty():
		return a.GetName() != b.GetName() // One class in both is a matter of its name.
	case !reflect.DeepEqual(a.Object, b.Object):
		return true
	case a.Origin == manifest.Inline && b.Origin == manifest.Inline:
		return false // The user wrote it into both.
	default:
		// Equal objects are one object, which is harmless unless it runs something or holds data. A namespaced
		// custom object may do either, and each instance deletes and runs its hooks in its own time.
		return manifest.MakesPods(kind) || kind == manifest.Claim || a.Hook() != nil || (!manifest.IsBuiltIn(kind) && a.GetNamespace() != "")
	}
}

// surelyShareNodes reports whether one DaemonSet runs on all the nodes of the other, as far as manifests can tell.
// Only then is a host port refused, since node labels and taints may keep any others apart.
func surelyShareNodes(a, b corev1.PodSpec) bool {
	covers := func(a, b corev1.PodSpec) bool {
		return labels.SelectorFromSet(a.NodeSelector).Matches(labels.Set(b.NodeSelector))
	}
	return (covers(a, b) || covers(b, a)) && reflect.DeepEqual(a.Affinity, b.Affinity) && reflect.DeepEqual(a.Tolerations, b.Tolerations)
}

// findKeys gives each collision the first key of cluster.yml with whose change the second instance drops the claim.
func (b *builder) findKeys(taken map[claim]*manifest.Object, second *Stack, found []collision) []collision {
	isSuspect := func(value string) bool {
		return value != "" && slices.ContainsFunc(found, func(c collision) bool {
			return strings.Contains(c.id.Name, value) || c.id.Namespace == value || (c.hostPort != 0 && value == fmt.Sprint(c.hostPort)) ||
				(!c.defaultClass.Empty() && strings.Contains(strings.ToLower(value), "default"))
		})
	}
	for key, variant := range second.Instance.Variants(isSuspect) {
		claims, helps := b.claims(variant), false
		for i, c := range found {
			if c.key == "" && claims[c.claim] == nil {
				found[i].key, helps = key, true
			}
		}
		// A binding that is equal in both differs once its subject has moved, and the user should hear of that now.
		if helps && key == NamespaceKey {
			for _, next := range collisions(taken, claims) {
				if !slices.ContainsFunc(found, func(c collision) bool { return c.claim == next.claim }) {
					found = append(found, next)
				}
			}
		}
		if !slices.ContainsFunc(found, func(c collision) bool { return c.key == "" }) {
			break
		}
	}
	return found
}

// describeCollisions gives one problem for each key that has to change.
func describeCollisions(first, second *Stack, found []collision) error {
	const maxNamed = 3
	byKey := map[string][]string{}
	for _, c := range found {
		byKey[c.key] = append(byKey[c.key], c.String())
	}
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		what := strings.Join(byKey[key][:min(maxNamed, len(byKey[key]))], ", ")
		if more := len(byKey[key]) - maxNamed; more > 0 {
			what += fmt.Sprintf(" and %d more", more)
		}
		cure := "to part them, change `" + key + "` in one of them"
		if key == "" {
			cure = "no option parts them, so keep only one instance, or `exclude` from one of them what both have"
		}
		problems = append(problems, second.Position.Errorf("addons %q and %q, both instances of %q, collide on %s; %s",
			first.Name, second.Name, second.Instance.Definition, what, cure))
	}
	return errors.Join(problems...)
}
