package testcluster

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// kubeletAPI is the part of a kubelet's server that backs pods/log.
func (c *Cluster) kubeletAPI() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		pod, err := c.client.CoreV1().Pods(r.PathValue("namespace")).Get(r.Context(), r.PathValue("pod"), metav1.GetOptions{})
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		lines, err := containerLog(pod, r.PathValue("container"), r.FormValue("previous") == "true")
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if count, err := strconv.Atoi(r.FormValue("tailLines")); err == nil && count >= 0 {
			lines = lastLines(lines, count)
		}
		w.Header().Set("Content-Type", "text/plain")
		for _, line := range lines {
			_, _ = fmt.Fprintln(w, line)
		}
	})
	return mux
}

func containerLog(pod *corev1.Pod, name string, previous bool) ([]string, error) {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	i := slices.IndexFunc(statuses, func(c corev1.ContainerStatus) bool { return c.Name == name })
	switch {
	case i < 0:
		return nil, fmt.Errorf("container %q in pod %q is not available", name, pod.Name)
	case previous && statuses[i].LastTerminationState.Terminated == nil:
		return nil, fmt.Errorf("previous terminated container %q in pod %q not found", name, pod.Name)
	case hasNeverRun(statuses[i]):
		return nil, fmt.Errorf("container %q in pod %q is waiting to start: %s", name, pod.Name, statuses[i].State.Waiting.Reason)
	case exitCodes[statuses[i].Image] != 0:
		return CrashLog, nil
	}
	return []string{"this container is simulated: nothing runs in it"}, nil
}
