// Package state keeps a config's records in the cluster, and holds the Lease that keeps two runs apart.
package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

const (
	nameLabel    = "bootstrap/name"
	addonLabel   = "bootstrap/addon"
	secretType   = corev1.SecretType("bootstrap/record")
	fieldManager = "bootstrap-record"
)

// Store is where one config's records and Lease live.
type Store struct {
	Client    *kube.Client
	Namespace string // the config's state_namespace
	Name      string // the config's name
}

// Load reads the config's records, with their journals and histories. A record or journal that can't be read fails them all.
func (s *Store) Load(ctx context.Context) (record.Set, error) {
	secrets, err := s.Client.Typed.CoreV1().Secrets(s.Namespace).List(ctx, metav1.ListOptions{LabelSelector: nameLabel + "=" + s.Name})
	if err != nil {
		return nil, s.explainForbidden(err)
	}
	ofType := func(wanted corev1.SecretType) []corev1.Secret {
		return slices.DeleteFunc(slices.Clone(secrets.Items), func(secret corev1.Secret) bool { return secret.Type != wanted })
	}
	all, err := record.FromSecrets(ofType(secretType))
	if err != nil {
		return nil, err
	}
	records := record.Set{}
	for _, r := range all {
		records[r.Addon] = r
	}
	for _, secret := range ofType(JournalType) {
		key, journal, err := s.loadJournal(ctx, &secret)
		if err != nil {
			return nil, err
		}
		records.Ensure(s.Name, key.Addon).Journals[journal.Object] = journal
	}
	for _, secret := range ofType(HistoryType) {
		if addon := secret.Labels[addonLabel]; secret.Name == record.HistoryName(s.Name, addon) { // A copy under another name is not in use.
			records.Ensure(s.Name, addon).History = record.DecodeHistory(&secret)
		}
	}
	return records, nil
}

// Read is Load as a step of a run, retried until it succeeds or times out. It takes no Lease.
func (s *Store) Read(ctx context.Context, runner wait.Runner) (records record.Set, err error) {
	err = runner.Retry(ctx, "the record", func(ctx context.Context) (err error) {
		records, err = s.Load(ctx)
		return err
	})
	return records, err
}

// LoadOthers reads the records of every other config, from all namespaces if this user may.
func (s *Store) LoadOthers(ctx context.Context) ([]*record.Record, error) {
	selector := nameLabel + "," + nameLabel + "!=" + s.Name
	records, err := s.list(ctx, metav1.NamespaceAll, selector)
	if apierrors.IsForbidden(err) {
		return s.list(ctx, s.Namespace, selector)
	}
	namesakes, namesakesErr := s.LoadNamesakes(ctx)
	return append(records, namesakes...), cmp.Or(err, namesakesErr)
}

// LoadNamesakes reads the records of the configs that have this one's name in other namespaces. It leaves out those
// that this user may not see, and a part that can't be read: damage in another namespace must not stop this config.
func (s *Store) LoadNamesakes(ctx context.Context) ([]*record.Record, error) {
	secrets, err := s.Client.Typed.CoreV1().Secrets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
		LabelSelector: nameLabel + "=" + s.Name, FieldSelector: "type=" + string(secretType) + ",metadata.namespace!=" + s.Namespace,
	})
	if apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var records []*record.Record
	for part := range slices.Chunk(secrets.Items, 1) {
		read, _ := record.FromSecrets(part)
		records = append(records, read...)
	}
	return records, nil
}

func (s *Store) list(ctx context.Context, namespace, selector string) ([]*record.Record, error) {
	secrets, err := s.Client.Typed.CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector, FieldSelector: "type=" + string(secretType)})
	if err != nil {
		return nil, err
	}
	return record.FromSecrets(secrets.Items)
}

// save writes the parts of a record that have changed, each only while the Lease is safely held.
// A record with no entries is deleted. It is safe to call again after an error.
func (s *Store) save(ctx context.Context, r *record.Record, lease *lease) error {
	parts, err := r.UnsavedParts()
	if err != nil {
		return err
	}
	for _, part := range parts {
		if err := lease.awaitSafe(ctx); err != nil {
			return err
		}
		labels := map[string]string{nameLabel: r.Name, addonLabel: r.Addon}
		if err := r.SavePart(part, func() error { return s.writeSecret(ctx, s.Namespace, part.SecretName, secretType, labels, part.Data) }); err != nil {
			return s.explainForbidden(err)
		}
	}
	return nil
}

// writeSecret stores a Secret, or deletes it if data is nil.
func (s *Store) writeSecret(ctx context.Context, namespace, name string, kind corev1.SecretType, labels map[string]string, data map[string][]byte) error {
	secrets := s.Client.Typed.CoreV1().Secrets(namespace)
	if data == nil {
		if err := secrets.Delete(ctx, name, metav1.DeleteOptions{}); !kube.IsObjectNotFound(err) {
			return err
		}
		return nil
	}
	secret := corev1apply.Secret(name, namespace).WithType(kind).WithLabels(labels).WithData(data)
	_, err := secrets.Apply(ctx, secret, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	return err
}

// explainForbidden adds the way out to a denial by RBAC, and returns any other error as it is.
func (s *Store) explainForbidden(err error) error {
	if !apierrors.IsForbidden(err) || !kube.IsPermanent(err) {
		return err
	}
	return &kube.PermanentError{
		Message: fmt.Sprintf("cannot keep the record and the Lease in namespace %s: %v", s.Namespace, err),
		Advice:  "set state_namespace to a namespace where this user may manage Secrets and Leases",
	}
}
