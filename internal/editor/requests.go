package editor

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/internal/edit"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

// target is an object that is being edited.
type target struct {
	id       manifest.ID
	resource *kube.Resource
	live     *unstructured.Unstructured
	// seen is live or, in a plan, the object as the edits before this one would leave it.
	seen *unstructured.Unstructured
}

func (p *pass) patchOptions(dryRun bool) metav1.PatchOptions {
	options := metav1.PatchOptions{FieldManager: p.manager(), FieldValidation: metav1.FieldValidationStrict}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	return options
}

func (p *pass) manager() string { return manifest.EditManagerPrefix + p.store.Name }

// read gives nil for an object that is gone or being deleted.
func (p *pass) read(ctx context.Context, id manifest.ID) (*target, error) {
	version := p.versionOf(id)
	resource, err := p.client.Finder(id.GroupKind().WithVersion(version))(ctx)
	if kube.IsNotServed(err) && version != "" {
		resource, err = p.client.Finder(id.GroupKind().WithVersion(""))(ctx)
	}
	if kube.IsNotServed(err) {
		return nil, p.client.ConfirmKindIsGone(ctx, id.GroupKind(), err)
	}
	if err != nil {
		return nil, err
	}
	live, err := resource.Get(ctx, id.Namespace, id.Name)
	if live == nil || live.GetDeletionTimestamp() != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if planned := p.planned[id]; planned != nil {
		return &target{id, resource, live, planned}, nil
	}
	return &target{id, resource, live, live}, nil
}

// versionOf gives the API version in which an object is read: that of its journal, whose paths are that version's.
func (p *pass) versionOf(id manifest.ID) string {
	if version, found := p.versions.Load(id.GroupKind()); found {
		return version.(string)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if journal := p.records[p.addon].Journals[id]; journal != nil {
		return journal.Version
	}
	return ""
}

func (p *pass) remember(id manifest.ID, answer *unstructured.Unstructured) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.planned[id] = answer
}

// patch writes the decision, or dry-runs it, and gives the server's answer.
func (p *pass) patch(ctx context.Context, object *target, decision *edit.Decision, dryRun bool) (*unstructured.Unstructured, error) {
	body, err := decision.Patch(object.live)
	if err != nil {
		return nil, err
	}
	return p.send(ctx, object.resource, object.id, body, dryRun)
}

// send makes a JSON merge patch. A real one needs the Lease to be safely held.
func (p *pass) send(ctx context.Context, resource *kube.Resource, id manifest.ID, body []byte, dryRun bool) (*unstructured.Unstructured, error) {
	if !dryRun {
		if err := p.lock.CheckLease(); err != nil {
			return nil, err
		}
	}
	return resource.Objects(id.Namespace).Patch(ctx, id.Name, types.MergePatchType, body, p.patchOptions(dryRun))
}

// release gives up the fields that were put back. Otherwise the owner's next server-side apply of them would conflict.
func (p *pass) release(ctx context.Context, object *target) error {
	entries := object.live.GetManagedFields()
	others := slices.DeleteFunc(slices.Clone(entries), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == p.manager() })
	if p.isPlan() || len(others) == len(entries) {
		return nil
	}
	if len(others) == 0 {
		others = append(others, metav1.ManagedFieldsEntry{}) // To the server an empty list means no change, and one empty entry none.
	}
	body, err := json.Marshal(map[string]metav1.ObjectMeta{"metadata": {ResourceVersion: object.live.GetResourceVersion(), ManagedFields: others}})
	if err == nil {
		_, err = p.send(ctx, object.resource, object.id, body, false)
	}
	return err
}
