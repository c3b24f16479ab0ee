package dependents

import (
	"context"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/pager"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/plan"
)

// Survey finds the owners of what can't be made again. The server has no index of dependents, so it lists the few kinds
// that matter and follows their ownerReferences upward.
//
// It reads each namespace once, so make a new one for each batch of deletions. It is safe for concurrent use.
type Survey struct {
	// Named are further objects to spare, which only a record can tell from others.
	Named []manifest.ID
	// Bound, unless nil, is shared with the caller's other requests.
	Bound parallel.Bound

	client *kube.Client
	scopes sync.Map // *memo by namespace
}

// NewSurvey makes a Survey, and reads nothing yet.
func NewSurvey(client *kube.Client) *Survey {
	return &Survey{client: client}
}

// object is the metadata of a dependent or of an owner.
type object struct {
	*metav1.PartialObjectMetadata
	id       manifest.ID
	resource *kube.Resource
}

// scope is what the objects of one namespace can own, or for "" what cluster-scoped objects can.
type scope struct {
	byOwner map[types.UID][]*reach
	claims  []*object // with or without an owner
	// unseen are the reads that were not possible, such as "list claims".
	unseen       sets.Set[string]
	claimsUnseen bool
}

// memo holds a scope once it has been read. An error is not remembered.
type memo struct {
	mu    sync.Mutex
	scope *scope
}

// reach is the way from an owner, at any depth, down to one dependent.
type reach struct {
	dependent  *object
	through    sets.Set[types.UID] // the dependent's own owners that are on the way
	finalizers []string            // of the owners in between
}

func (s *Survey) scopeOf(ctx context.Context, namespace string) (*scope, error) {
	stored, _ := s.scopes.LoadOrStore(namespace, &memo{})
	known := stored.(*memo)
	known.mu.Lock()
	defer known.mu.Unlock()
	if known.scope != nil {
		return known.scope, nil
	}
	found := &scope{byOwner: map[types.UID][]*reach{}, unseen: sets.New[string]()}
	candidates, err := s.candidates(ctx, namespace, found)
	if err != nil {
		return nil, err
	}
	owners, err := s.readOwners(ctx, candidates, found)
	if err != nil {
		return nil, err
	}
	for _, candidate := range candidates {
		if found.add(candidate, owners); candidate.id.GroupKind() == manifest.Claim {
			found.claims = append(found.claims, candidate)
		}
	}
	known.scope = found
	return found, nil
}

// candidates lists the objects of a scope that can't be made again and have an owner, or are claims, which may get one at any moment.
func (s *Survey) candidates(ctx context.Context, namespace string, found *scope) ([]*object, error) {
	// Only a cluster-scoped object can own another, or own objects in several namespaces. An ID with no name stands for a whole kind.
	kinds := []schema.GroupKind{manifest.Claim, manifest.Secret, manifest.ConfigMap}
	if namespace == "" {
		kinds = []schema.GroupKind{manifest.Claim, manifest.Volume, manifest.Namespace, manifest.CRD}
	}
	reads := slices.DeleteFunc(slices.Clone(s.Named), func(id manifest.ID) bool { return namespace != "" && id.Namespace != namespace })
	for _, kind := range kinds {
		reads = append(reads, manifest.NewID(kind, namespace, ""))
	}
	var mu sync.Mutex
	var candidates []*object
	err := parallel.Each(reads, func(id manifest.ID) error {
		var objects []*object
		err := s.Bound.Do(ctx, func() (err error) {
			objects, err = s.readCandidates(ctx, id)
			return err
		})
		mu.Lock()
		defer mu.Unlock()
		candidates = append(candidates, objects...)
		if !isUnreadable(err) {
			return err
		}
		if id.Name == "" && plan.HoldsData(id.GroupKind()) {
			found.unseen.Insert("list " + id.Kind + "s")
			found.claimsUnseen = found.claimsUnseen || id.GroupKind() == manifest.Claim
		}
		return nil
	})
	slices.SortFunc(candidates, func(a, b *object) int { return a.id.Compare(b.id) })
	return slices.CompactFunc(candidates, func(a, b *object) bool { return a.id == b.id }), err
}

// readCandidates reads a named object or, for an ID with no name, lists its kind.
func (s *Survey) readCandidates(ctx context.Context, id manifest.ID) ([]*object, error) {
	isAtRisk := func(m *metav1.PartialObjectMetadata) bool {
		return (len(m.OwnerReferences) > 0 || id.GroupKind() == manifest.Claim) && m.DeletionTimestamp == nil
	}
	if id.Name != "" {
		named, err := read(ctx, s.client, id)
		if named == nil || !isAtRisk(named.PartialObjectMetadata) {
			return nil, err
		}
		return []*object{named}, nil
	}
	resource, err := s.client.Finder(id.GroupKind().WithVersion(""))(ctx)
	if kube.IsNotServed(err) { // Every cluster has these kinds, so discovery is at fault, and a retry cures that.
		return nil, apierrors.NewServiceUnavailable(err.Error())
	} else if err != nil {
		return nil, err
	}
	var objects []*object
	list := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return resource.Metadata(id.Namespace).List(ctx, options)
	})
	err = list.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		m := item.(*metav1.PartialObjectMetadata)
		if !isAtRisk(m) || !plan.IsIrreplaceable(id.GroupKind(), m) {
			return nil
		}
		listed := &object{m, manifest.NewID(id.GroupKind(), m.Namespace, m.Name), resource}
		ephemeral, err := s.isEphemeral(ctx, listed)
		if !ephemeral {
			objects = append(objects, listed)
		}
		return err
	})
	return objects, err
}

// isEphemeral reports whether an object is the claim of a pod's ephemeral volume, which is meant to go with the pod.
func (s *Survey) isEphemeral(ctx context.Context, claim *object) (bool, error) {
	owner := metav1.GetControllerOf(claim)
	if claim.id.GroupKind() != manifest.Claim || owner == nil || ownerID(claim, *owner).GroupKind() != manifest.Pod || plan.IsMarkedToKeep(claim) {
		return false, nil
	}
	volume, isNamedSo := strings.CutPrefix(claim.Name, owner.Name+"-")
	if !isNamedSo {
		return false, nil
	}
	pod, err := s.client.Typed.CoreV1().Pods(claim.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return true, nil // The name is all that there is to go by.
	} else if err != nil {
		return false, err
	}
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume && v.Ephemeral != nil }), nil
}

// readOwners reads the owners of some objects, and theirs in turn. An owner that is gone or can't be read is nil.
func (s *Survey) readOwners(ctx context.Context, objects []*object, found *scope) (map[types.UID]*object, error) {
	type reference struct {
		id  manifest.ID
		uid types.UID
	}
	var mu sync.Mutex
	owners := map[types.UID]*object{}
	for level := objects; len(level) > 0; {
		var unread []reference
		for _, o := range level {
			for _, ref := range o.OwnerReferences {
				if _, seen := owners[ref.UID]; !seen && ref.UID != o.UID {
					owners[ref.UID], unread = nil, append(unread, reference{ownerID(o, ref), ref.UID})
				}
			}
		}
		level = nil
		err := parallel.Each(unread, func(ref reference) error {
			var owner *object
			err := s.Bound.Do(ctx, func() (err error) {
				owner, err = read(ctx, s.client, ref.id)
				return err
			})
			mu.Lock()
			defer mu.Unlock()
			if isUnreadable(err) {
				found.unseen.Insert("get the kind " + ref.id.Kind)
				return nil
			}
			if owner != nil && owner.UID == ref.uid {
				owners[ref.uid], level = owner, append(level, owner)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return owners, nil
}

// add notes a dependent under each of its owners, at every depth. One owner is enough, as the others may be deleted too.
func (sc *scope) add(dependent *object, owners map[types.UID]*object) {
	reaches := map[types.UID]*reach{}
	for _, direct := range dependent.OwnerReferences {
		visited := sets.New(dependent.UID) // Owners may form a cycle.
		var climb func(uid types.UID, finalizers []string)
		climb = func(uid types.UID, finalizers []string) {
			if visited.Has(uid) {
				return
			}
			visited.Insert(uid)
			if reaches[uid] == nil {
				reaches[uid] = &reach{dependent: dependent, through: sets.New[types.UID]()}
				sc.byOwner[uid] = append(sc.byOwner[uid], reaches[uid])
			}
			reaches[uid].through.Insert(direct.UID)
			reaches[uid].finalizers = append(reaches[uid].finalizers, finalizers...)
			if owner := owners[uid]; owner != nil {
				for _, ref := range owner.OwnerReferences {
					climb(ref.UID, slices.Concat(finalizers, owner.Finalizers))
				}
			}
		}
		climb(direct.UID, nil)
	}
}

// ownerID identifies an object's owner. The namespace is ignored if the owner's kind has none.
func ownerID(of *object, ref metav1.OwnerReference) manifest.ID {
	return manifest.NewID(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), of.Namespace, ref.Name)
}

// read gives an object's metadata, or nil if it is gone.
func read(ctx context.Context, client *kube.Client, id manifest.ID) (*object, error) {
	resource, err := client.Finder(id.GroupKind().WithVersion(""))(ctx)
	// A cluster-scoped object may name a namespaced owner, which the garbage collector never finds.
	if err != nil || (resource.Namespaced && id.Namespace == "") {
		return nil, err
	}
	metadata, err := resource.GetMetadata(ctx, id.Namespace, id.Name)
	if metadata == nil {
		return nil, err
	}
	return &object{metadata, manifest.NewID(id.GroupKind(), metadata.Namespace, id.Name), resource}, nil
}

func isUnreadable(err error) bool { return apierrors.IsForbidden(err) || kube.IsNotServed(err) }
