package record

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"example.com/bootstrap/internal/kube"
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
	Namespace string
	Name      string

	peeked *Lease
}

func secretName(name, addon string, part int) string {
	return fmt.Sprintf("bootstrap.%s.%s.%d", name, addon, part)
}

// Load reads the config's records, by addon. One that can't be read fails them all.
func (s *Store) Load(ctx context.Context) (map[string]*Record, error) {
	all, err := s.list(ctx, s.Namespace, nameLabel+"="+s.Name)
	records := map[string]*Record{}
	for _, r := range all {
		records[r.Addon] = r
	}
	return records, s.explain(err)
}

// LoadOthers reads the records of every other config, from all namespaces if this user may.
func (s *Store) LoadOthers(ctx context.Context) ([]*Record, error) {
	selector := nameLabel + "," + nameLabel + "!=" + s.Name
	records, err := s.list(ctx, metav1.NamespaceAll, selector)
	if apierrors.IsForbidden(err) {
		return s.list(ctx, s.Namespace, selector)
	}
	return records, err
}

func (s *Store) list(ctx context.Context, namespace, selector string) ([]*Record, error) {
	secrets, err := s.Client.Typed.CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector, FieldSelector: "type=" + string(secretType)})
	if err != nil {
		return nil, err
	}
	records := map[[3]string]*Record{}
	for _, secret := range secrets.Items {
		p, err := decodePart(&secret)
		if err != nil {
			return nil, unreadable(&secret, err)
		}
		key := [3]string{secret.Namespace, p.Name, p.Addon}
		if records[key] == nil {
			records[key] = New(p.Name, p.Addon)
			records[key].Namespace = secret.Namespace
		}
		records[key].add(p, secret.Data[dataKey])
	}
	return slices.Collect(maps.Values(records)), nil
}

func unreadable(secret *corev1.Secret, err error) error {
	subject := fmt.Sprintf("the record in Secret %s/%s", secret.Namespace, secret.Name)
	if _, newer := errors.AsType[newerFormatError](err); newer {
		return &kube.PermanentError{Message: fmt.Sprintf("%s %v", subject, err), Advice: "upgrade bootstrap"}
	}
	return &kube.PermanentError{
		Message: fmt.Sprintf("%s is damaged: %v", subject, err),
		Advice: "restore that Secret from a backup, or delete it: the next `up` records the config's objects anew, " +
			"and those that had already left the config stay in the cluster",
	}
}

// Save writes the parts that changed. A record with no entries is deleted. It is safe to call again after an error.
func (s *Store) Save(ctx context.Context, r *Record, lease *Lease) error {
	parts, err := r.encode()
	if err != nil {
		return err
	}
	numbers := slices.AppendSeq(slices.Collect(maps.Keys(parts)), maps.Keys(r.stored))
	slices.Sort(numbers)
	for _, number := range slices.Compact(numbers) {
		data := parts[number]
		if bytes.Equal(data, r.stored[number]) {
			continue
		}
		if err := lease.Guard(ctx); err != nil {
			return err
		}
		r.stored[number] = []byte("unknown") // A write that fails may still have gone through.
		if err := s.writePart(ctx, r, number, data); err != nil {
			return s.explain(err)
		}
		if r.stored[number] = data; data == nil {
			delete(r.stored, number)
		}
	}
	return nil
}

func (s *Store) writePart(ctx context.Context, r *Record, number int, data []byte) error {
	secrets, name := s.Client.Typed.CoreV1().Secrets(s.Namespace), secretName(r.Name, r.Addon, number)
	if data == nil {
		if err := secrets.Delete(ctx, name, metav1.DeleteOptions{}); !kube.IsGone(err) {
			return err
		}
		return nil
	}
	secret := corev1apply.Secret(name, s.Namespace).WithType(secretType).
		WithLabels(map[string]string{nameLabel: r.Name, addonLabel: r.Addon}).
		WithData(map[string][]byte{dataKey: data, checksumKey: checksum(data)})
	_, err := secrets.Apply(ctx, secret, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	return err
}

func (s *Store) explain(err error) error {
	if !apierrors.IsForbidden(err) || !kube.IsPermanent(err) {
		return err
	}
	return &kube.PermanentError{
		Message: fmt.Sprintf("cannot keep the record and the Lease in namespace %s: %v", s.Namespace, err),
		Advice:  "set state_namespace to a namespace where this user may manage Secrets and Leases",
	}
}
