package state

import (
	"context"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

const (
	// JournalType is the type of a Secret that holds a record.Journal.
	JournalType = corev1.SecretType("bootstrap/journal")
	// journalLabel takes the place of nameLabel outside the state namespace, where a config of the same name may keep its own state.
	journalLabel = "bootstrap/journal-of"
)

// homeOf gives the namespace of an object's journal. A Secret's earlier values stay where only its readers can see
// them. The state namespace then has an empty journal, by which a run finds the other.
func (s *Store) homeOf(object manifest.ID) string {
	if object.GroupKind() == manifest.Secret {
		return object.Namespace
	}
	return s.Namespace
}

// loadJournal reads the journal that a Secret of the state namespace holds or leads to.
func (s *Store) loadJournal(ctx context.Context, secret *corev1.Secret) (record.JournalKey, *record.Journal, error) {
	key, journal, err := record.DecodeJournal(secret)
	if err != nil || s.homeOf(journal.Object) == s.Namespace {
		return key, journal, err
	}
	secret, err = kube.NilIfGone(s.Client.Typed.CoreV1().Secrets(s.homeOf(journal.Object)).Get(ctx, secret.Name, metav1.GetOptions{}))
	if apierrors.IsForbidden(err) {
		journal.Unreadable, err = err, nil
	}
	if secret == nil {
		return key, journal, err
	}
	return record.DecodeJournal(secret)
}

// LoadOthersJournals reads the journals of the other configs in the state namespace, by object and by words that say
// whose they are. It leaves out those that are damaged or that this user may not read.
func (s *Store) LoadOthersJournals(ctx context.Context) (map[manifest.ID]map[string]*record.Journal, error) {
	secrets, err := s.Client.Typed.CoreV1().Secrets(s.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: nameLabel + "," + nameLabel + "!=" + s.Name, FieldSelector: "type=" + string(JournalType),
	})
	if err != nil {
		return nil, err
	}
	journals := map[manifest.ID]map[string]*record.Journal{}
	for _, secret := range secrets.Items {
		key, journal, err := s.loadJournal(ctx, &secret)
		if kube.IsPermanent(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if journals[journal.Object] == nil {
			journals[journal.Object] = map[string]*record.Journal{}
		}
		journals[journal.Object]["addon "+key.Addon+" of the config named "+key.Name] = journal
	}
	return journals, nil
}

func (s *Store) journalKey(addon string) record.JournalKey {
	return record.JournalKey{StateNamespace: s.Namespace, Name: s.Name, Addon: addon}
}

// JournalName gives the Secret that has an object's earlier values, as NAMESPACE/NAME.
func (s *Store) JournalName(addon string, object manifest.ID) string {
	return s.homeOf(object) + "/" + s.journalKey(addon).SecretName(object)
}

// ownSecret matches the name of a record, a journal, a history or a part of a revision.
var ownSecret = regexp.MustCompile(`^bootstrap\.[^.]+\.[^.]+\.(\d+|edit-[0-9a-f]+|history|rev-\d+-\w+)$`)

// IsOurs reports whether an object has the name of one of our Secrets or Leases, which no edit may change.
func IsOurs(id manifest.ID) bool {
	return (id.GroupKind() == manifest.Secret && ownSecret.MatchString(id.Name)) || (id.Kind == "Lease" && strings.HasPrefix(id.Name, "bootstrap."))
}

// IsOwnType reports whether a Secret of that type holds some config's state.
func IsOwnType(kind corev1.SecretType) bool {
	return slices.Contains([]corev1.SecretType{secretType, JournalType, HistoryType, RevisionType}, kind)
}

// SaveJournal stores an addon's journal of an object, or deletes it if journal is nil. It is safe to call again after an error.
func (l *Lock) SaveJournal(ctx context.Context, addon string, object manifest.ID, journal *record.Journal) error {
	s := l.store
	key := s.journalKey(addon)
	// A journal in another namespace is written after the one that leads to it, and deleted before it.
	namespaces := slices.Compact([]string{s.Namespace, s.homeOf(object)})
	if journal == nil {
		slices.Reverse(namespaces)
	}
	for _, namespace := range namespaces {
		content, labels := journal, map[string]string{nameLabel: s.Name, addonLabel: addon}
		if namespace != s.Namespace {
			labels = map[string]string{journalLabel: s.Name, addonLabel: addon}
		}
		if journal != nil && namespace != s.homeOf(object) {
			content = &record.Journal{Object: object}
		}
		var data map[string][]byte
		err := l.lease.awaitSafe(ctx)
		if err == nil && content != nil {
			data, err = key.Encode(content)
		}
		if err == nil {
			err = s.writeSecret(ctx, namespace, key.SecretName(object), JournalType, labels, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
