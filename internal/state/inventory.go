package state

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/record"
)

// Inventory lists the installed addons of all configs, in one request. A namespace or a name other than "" narrows it.
// Something stored that can't be read is the Problem of its addon alone.
func Inventory(ctx context.Context, client *kube.Client, namespace, name string) ([]event.InstalledAddon, error) {
	selector := nameLabel
	if name != "" {
		selector += "=" + name
	}
	secrets, err := client.Typed.CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	// They are grouped by their labels, since a damaged one can't say whose it is.
	type key struct{ name, namespace, addon string }
	groups := map[key][]corev1.Secret{}
	for _, secret := range secrets.Items {
		k := key{secret.Labels[nameLabel], secret.Namespace, secret.Labels[addonLabel]}
		groups[k] = append(groups[k], secret)
	}
	addons := []event.InstalledAddon{}
	for k, group := range groups {
		if addon := (event.InstalledAddon{Name: k.name, StateNamespace: k.namespace, Addon: k.addon}); describe(&addon, group) {
			addons = append(addons, addon)
		}
	}
	slices.SortFunc(addons, func(a, b event.InstalledAddon) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.StateNamespace, b.StateNamespace), cmp.Compare(a.Addon, b.Addon))
	})
	return addons, nil
}

// describe fills an addon in from its Secrets, and reports whether it is installed. One whose record is damaged may be.
func describe(addon *event.InstalledAddon, secrets []corev1.Secret) (installed bool) {
	var problem error
	var latest event.Revision
	for _, secret := range secrets {
		switch {
		case secret.Type == secretType:
			parts, err := record.FromSecrets([]corev1.Secret{secret})
			installed, problem = installed || err != nil, cmp.Or(problem, err)
			for _, part := range parts {
				installed, addon.Version = installed || part.Installed(), part.Version
				for _, entry := range part.Entries {
					if !entry.Kept && !entry.Hook {
						addon.Objects++
					}
				}
			}
		case secret.Type == JournalType:
			_, _, err := record.DecodeJournal(&secret)
			installed, problem = true, cmp.Or(problem, err)
			addon.Objects++
		case secret.Type == HistoryType && secret.Name == record.HistoryName(addon.Name, addon.Addon):
			history := record.DecodeHistory(&secret)
			if problem = cmp.Or(problem, history.Unreadable); history.Latest() != nil {
				latest = history.Latest().Revision
			}
		}
	}
	// An addon that only edits has no record to hold its version.
	addon.Version, addon.Revision, addon.State, addon.Changed = cmp.Or(addon.Version, latest.Version), latest.Revision, latest.State, latest.Time
	if problem != nil {
		addon.Problem = problem.Error()
	}
	return installed
}
