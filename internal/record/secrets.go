package record

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/bootstrap/internal/event"
)

// Part is one Secret's share of a record.
type Part struct {
	SecretName string
	// Data is the Secret's data. It is nil for a part that has become empty, whose Secret is to be deleted.
	Data map[string][]byte

	number int
}

// UnsavedParts lists the parts whose Secrets may differ from the record.
func (r *Record) UnsavedParts() ([]Part, error) {
	encoded, err := r.encode()
	if err != nil {
		return nil, err
	}
	numbers := slices.AppendSeq(slices.Collect(maps.Keys(encoded)), maps.Keys(r.stored))
	slices.Sort(numbers)
	var parts []Part
	for _, number := range slices.Compact(numbers) {
		data, stored := encoded[number], r.stored[number]
		if !bytes.Equal(data[dataKey], stored[dataKey]) || !areAsGood(stored[extrasKey], data[extrasKey]) {
			parts = append(parts, Part{SecretName: secretName(r.Name, r.Addon, number), Data: data, number: number})
		}
	}
	return parts, nil
}

// SavePart calls write, which stores the part, and keeps track of what its Secret then holds.
func (r *Record) SavePart(part Part, write func() error) error {
	r.stored[part.number] = secretData{dataKey: []byte("unknown")} // A write that fails may still have gone through.
	if err := write(); err != nil {
		return err
	}
	if r.stored[part.number] = part.Data; part.Data == nil {
		delete(r.stored, part.number)
	}
	return nil
}

// FromSecrets puts records together from the Secrets that hold their parts. One that can't be read fails them all.
func FromSecrets(secrets []corev1.Secret) ([]*Record, error) {
	type key struct{ namespace, config, addon string }
	records := map[key]*Record{}
	for _, secret := range secrets {
		p, err := decodePart(&secret)
		if err != nil {
			return nil, unreadable(&secret, err)
		}
		k := key{secret.Namespace, p.Name, p.Addon}
		if records[k] == nil {
			records[k] = New(p.Name, p.Addon)
			records[k].Namespace = secret.Namespace
		}
		records[k].add(p, secret.Data)
	}
	return slices.Collect(maps.Values(records)), nil
}

func unreadable(secret *corev1.Secret, err error) error {
	subject := fmt.Sprintf("the record in Secret %s/%s", secret.Namespace, secret.Name)
	if _, newer := errors.AsType[newerFormatError](err); newer {
		return &event.Failure{Message: fmt.Sprintf("%s %v", subject, err), Cause: event.Cause{Advice: "upgrade bootstrap"}}
	}
	return &event.Failure{
		Message: fmt.Sprintf("%s is damaged: %v", subject, err),
		Cause: event.Cause{Advice: "restore that Secret from a backup, or delete it: the next `up` records the config's objects anew, " +
			"and those that had already left the config stay in the cluster"},
	}
}

func secretName(config, addon string, part int) string {
	return fmt.Sprintf("bootstrap.%s.%s.%d", config, addon, part)
}
