package health

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
)

// diagnoseStuckPod looks for a StatefulSet's pod that is not ready and has an earlier template. Under OrderedReady the
// controller waits for that pod before it replaces any, so correcting the manifest is not enough to mend a bad rollout.
func (d Diagnoser) diagnoseStuckPod(ctx context.Context, u *unstructured.Unstructured) event.Cause {
	set := manifest.As[appsv1.StatefulSet](u.Object)
	replacesUnreadyPods := set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement && set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType
	if replacesUnreadyPods || set.Status.UpdateRevision == "" || !isGenerationObserved(u) {
		return event.Cause{}
	}
	pods, err := d.Client.CoreV1().Pods(set.Namespace).List(ctx, metav1.ListOptions{LabelSelector: podSelector(u)})
	if err != nil {
		return event.Cause{}
	}
	// A pod below the partition would come back with the template that it has.
	firstUpdated := intField(u, "spec", "ordinals", "start") + intField(u, "spec", "updateStrategy", "rollingUpdate", "partition")
	for _, pod := range pods.Items {
		revision := pod.Labels[appsv1.StatefulSetRevisionLabel]
		ordinal, err := strconv.ParseInt(strings.TrimPrefix(pod.Name, set.Name+"-"), 10, 64)
		if err != nil || ordinal < firstUpdated || revision == set.Status.UpdateRevision ||
			pod.DeletionTimestamp != nil || podCondition(&pod, corev1.PodReady).Status == corev1.ConditionTrue {
			continue
		}
		cause := d.diagnosePod(ctx, &pod)
		cause.Reason = joinReasons(fmt.Sprintf("pod %s still has the earlier revision %s, and is not replaced while it is not ready", pod.Name, revision), cause.Reason)
		cause.Advice = fmt.Sprintf("delete it, and it comes back with the current template and its claims: kubectl delete pod -n %s %s", pod.Namespace, pod.Name)
		return cause
	}
	return event.Cause{}
}
