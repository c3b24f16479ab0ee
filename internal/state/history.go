package state

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/record"
)

const (
	// HistoryType is the type of a Secret that holds a record.History, and RevisionType of one that holds a part of a revision.
	HistoryType  = corev1.SecretType("bootstrap/history")
	RevisionType = corev1.SecretType("bootstrap/revision")

	// revisionLabel takes the place of nameLabel on a part, so that reading the records doesn't fetch every revision.
	revisionLabel = "bootstrap/revision-of"
	// scopeLabel tells apart the parts of configs that have one name.
	scopeLabel = "bootstrap/state-namespace"
	partKey    = "stack"
)

// SaveHistory stores an addon's history, or deletes it if history is nil. Like the other writes here, it is safe to call again after an error.
func (l *Lock) SaveHistory(ctx context.Context, addon string, history *record.History) error {
	s := l.store
	var data map[string][]byte
	err := l.lease.awaitSafe(ctx)
	if err == nil && history != nil {
		data, err = history.Encode(s.Name, addon)
	}
	if err != nil {
		return err
	}
	return s.writeSecret(ctx, s.Namespace, record.HistoryName(s.Name, addon), HistoryType, map[string]string{nameLabel: s.Name, addonLabel: addon}, data)
}

// NewPartName gives a name for a part of a revision. It is random, so that no part is ever overwritten while it is in use.
func (s *Store) NewPartName(addon string, revision int) string {
	return fmt.Sprintf("bootstrap.%s.%s.rev-%d-%s", s.Name, addon, revision, strings.ToLower(rand.Text()[:8]))
}

// CreatePart stores a part of one of an addon's revisions.
func (l *Lock) CreatePart(ctx context.Context, addon string, part record.RevisionPart, content []byte) error {
	if err := l.lease.awaitSafe(ctx); err != nil {
		return err
	}
	return l.store.createPart(ctx, addon, part, content, nil)
}

// DryRunPart fails as CreatePart would.
func (s *Store) DryRunPart(ctx context.Context, addon string, part record.RevisionPart, content []byte) error {
	return s.createPart(ctx, addon, part, content, []string{metav1.DryRunAll})
}

func (s *Store) createPart(ctx context.Context, addon string, part record.RevisionPart, content []byte, dryRun []string) error {
	_, err := s.Client.Typed.CoreV1().Secrets(part.Namespace).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: part.Name, Labels: map[string]string{revisionLabel: s.Name, scopeLabel: s.Namespace, addonLabel: addon}},
		Type:       RevisionType, Data: map[string][]byte{partKey: content},
	}, metav1.CreateOptions{FieldManager: fieldManager, DryRun: dryRun})
	if apierrors.IsAlreadyExists(err) { // The reply to an earlier try was lost.
		return nil
	}
	return err
}

// DeletePart deletes a part of a revision, if it exists.
func (l *Lock) DeletePart(ctx context.Context, part record.RevisionPart) error {
	if err := l.lease.awaitSafe(ctx); err != nil {
		return err
	}
	return l.store.writeSecret(ctx, part.Namespace, part.Name, RevisionType, nil, nil)
}

// ReadPart gives the content of a part of a revision. exists is false if its Secret is gone.
func (s *Store) ReadPart(ctx context.Context, part record.RevisionPart) (content []byte, exists bool, _ error) {
	secrets := s.Client.Typed.CoreV1().Secrets(part.Namespace)
	// The least RBAC has `list` on Secrets in the state namespace, and `get` in the others.
	if part.Namespace == s.Namespace {
		list, err := secrets.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + part.Name})
		if err != nil || len(list.Items) == 0 {
			return nil, false, err
		}
		return list.Items[0].Data[partKey], true, nil
	}
	secret, err := kube.NilIfGone(secrets.Get(ctx, part.Name, metav1.GetOptions{}))
	if secret == nil {
		return nil, false, err
	}
	return secret.Data[partKey], true, nil
}

// FindParts lists the parts of an addon's revisions by their labels, for when its history can't tell.
// It looks in all namespaces if this user may.
func (s *Store) FindParts(ctx context.Context, addon string) ([]record.RevisionPart, error) {
	secrets, err := s.Client.Resource(ctx, corev1.SchemeGroupVersion.WithKind("Secret"))
	if err != nil {
		return nil, err
	}
	options := metav1.ListOptions{LabelSelector: revisionLabel + "=" + s.Name + "," + scopeLabel + "=" + s.Namespace + "," + addonLabel + "=" + addon}
	list, err := secrets.Metadata(metav1.NamespaceAll).List(ctx, options)
	if apierrors.IsForbidden(err) {
		list, err = secrets.Metadata(s.Namespace).List(ctx, options)
	}
	if err != nil {
		return nil, err
	}
	var parts []record.RevisionPart
	for _, item := range list.Items {
		parts = append(parts, record.RevisionPart{Namespace: item.Namespace, Name: item.Name})
	}
	return parts, nil
}
