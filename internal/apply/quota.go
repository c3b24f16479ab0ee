package apply

import (
	"context"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
)

// sharesQuota reports whether a quota counts a new object together with others of its kind that the run writes. Each dry run sees only its own.
func (a *Applier) sharesQuota(ctx context.Context, n *graph.Node, writes plan.Writes) bool {
	if n.ID.Namespace == "" {
		return false
	}
	list, _ := a.quotas.LoadOrStore(n.ID.Namespace, sync.OnceValue(func() []corev1.ResourceQuota {
		quotas, err := a.Client.Typed.CoreV1().ResourceQuotas(n.ID.Namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil // The note is optional, and so is the right to list quotas.
		}
		return quotas.Items
	}))
	plural, _ := meta.UnsafeGuessKindToResource(n.GroupVersionKind())
	isCounted := false
	for _, quota := range list.(func() []corev1.ResourceQuota)() {
		for name := range quota.Spec.Hard {
			counted, _, _ := strings.Cut(strings.TrimPrefix(string(name), "count/"), ".")
			isCounted = isCounted || counted == plural.Resource || n.ID.GroupKind() == manifest.Pod || (n.ID.GroupKind() == manifest.Claim && strings.Contains(string(name), "storage"))
		}
	}
	if !isCounted {
		return false
	}
	for other := range writes.Nodes {
		if other != n && other.ID.GroupKind() == n.ID.GroupKind() && other.ID.Namespace == n.ID.Namespace {
			return true
		}
	}
	return false
}
