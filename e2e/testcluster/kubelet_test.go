package testcluster

import (
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestNodeIsNotReadyUntilACNIRuns(t *testing.T) {
	needCluster(t)
	t.Parallel()
	namespace := newNamespace(t)
	check(t, cluster.AddNode(t.Context(), Node{Name: "master", ControlPlane: true}))
	isTainted := func(key string) bool {
		node, err := admin.CoreV1().Nodes().Get(t.Context(), "master", metav1.GetOptions{})
		check(t, err)
		return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
	}
	pod := newPod("web", "web:1")
	pod.Spec.NodeName = "master"
	create(t, admin.CoreV1().Pods(namespace), pod)
	awaitWarning(t, namespace, "NetworkNotReady", "cni plugin not initialized")
	awaitPod(t, namespace, "web", "ContainerCreating")
	if !isTainted(corev1.TaintNodeNotReady) || !isTainted(controlPlaneRole) {
		t.Fatal("the node lacks the not-ready taint or the control plane's")
	}

	create(t, admin.CoreV1().Pods(namespace), cniPod("master"))
	awaitPod(t, namespace, "web", "Running")
	eventually(t, "the taint is gone", func() bool { return !isTainted(corev1.TaintNodeNotReady) })
}

func TestPodWaitsForItsVolumeAndGoesWhenDeleted(t *testing.T) {
	needCluster(t)
	t.Parallel()
	namespace := newNamespace(t)
	pod := newPod("web", "web:1")
	pod.Spec.Volumes = []corev1.Volume{
		{Name: "extra", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "never", Optional: new(true)}}},
		{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "late"}}},
	}
	pods := admin.CoreV1().Pods(namespace)
	create(t, pods, pod)
	awaitWarning(t, namespace, "FailedMount", `volume "tls" : secret "late" not found`)
	awaitPod(t, namespace, "web", "ContainerCreating")

	create(t, admin.CoreV1().Secrets(namespace), &corev1.Secret{ObjectMeta: named("late")})
	awaitPod(t, namespace, "web", "Running")

	check(t, pods.Delete(t.Context(), "web", metav1.DeleteOptions{}))
	eventually(t, "the pod is gone", func() bool {
		_, err := pods.Get(t.Context(), "web", metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}

func TestImagesSelectFaults(t *testing.T) {
	needCluster(t)
	t.Parallel()
	namespace := newNamespace(t)
	pods := admin.CoreV1().Pods(namespace)
	create(t, pods, newPod("missing", ImageMissing))
	create(t, pods, newPod("crashing", ImageCrashing))
	awaitPod(t, namespace, "missing", "ImagePullBackOff")
	crashed := awaitPod(t, namespace, "crashing", "CrashLoopBackOff").Status.ContainerStatuses[0]
	if crashed.RestartCount == 0 || crashed.LastTerminationState.Terminated == nil {
		t.Errorf("no trace of a crash in %v", crashed)
	}

	for _, c := range []struct {
		options corev1.PodLogOptions
		want    []string
	}{
		{corev1.PodLogOptions{}, CrashLog},
		{corev1.PodLogOptions{Previous: true, TailLines: new(int64(1))}, CrashLog[len(CrashLog)-1:]},
	} {
		got, err := pods.GetLogs("crashing", &c.options).DoRaw(t.Context())
		check(t, err)
		if want := strings.Join(c.want, "\n") + "\n"; string(got) != want {
			t.Errorf("got log %q, want %q", got, want)
		}
	}
	wantError(t, pods.GetLogs("missing", &corev1.PodLogOptions{}).Do(t.Context()).Error(), "waiting to start")
}

func TestJobsEnd(t *testing.T) {
	needCluster(t)
	t.Parallel()
	jobs := admin.BatchV1().Jobs(newNamespace(t))
	for _, c := range []struct {
		name, image, initImage string
		want                   batchv1.JobConditionType
	}{
		{"good", "task:1", "prepare:1", batchv1.JobComplete},
		{"bad", ImageFailing, "prepare:1", batchv1.JobFailed},
		{"bad-init", "task:1", ImageFailing, batchv1.JobFailed},
	} {
		spec := newPod(c.name, c.image).Spec
		spec.RestartPolicy, spec.InitContainers = corev1.RestartPolicyNever, []corev1.Container{{Name: "init", Image: c.initImage}}
		create(t, jobs, &batchv1.Job{
			ObjectMeta: named(c.name),
			Spec:       batchv1.JobSpec{BackoffLimit: new(int32(0)), Template: corev1.PodTemplateSpec{Spec: spec}},
		})
		eventually(t, "Job "+c.name+" is "+string(c.want), func() bool {
			job, err := jobs.Get(t.Context(), c.name, metav1.GetOptions{})
			check(t, err)
			return slices.ContainsFunc(job.Status.Conditions, func(got batchv1.JobCondition) bool { return got.Type == c.want })
		})
	}
}

func awaitWarning(t *testing.T, namespace, reason, part string) {
	t.Helper()
	eventually(t, "there is a "+reason+" event", func() bool {
		events, err := admin.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
		check(t, err)
		return slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, part) })
	})
}
