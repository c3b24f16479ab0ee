package testcluster

import (
	"path"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// Images that make a container, or an init container, go wrong. Any other runs.
const (
	// ImageMissing stays in ImagePullBackOff.
	ImageMissing = "registry.invalid/missing:1.0"
	// ImageCrashing logs CrashLog and exits 2, over and over: CrashLoopBackOff.
	ImageCrashing = "registry.invalid/crashing:1.0"
	// ImageFailing logs CrashLog and exits 1. Under restartPolicy Never its pod
	// has Failed; under another it is in CrashLoopBackOff.
	ImageFailing = "registry.invalid/failing:1.0"
)

// CrashLog is the log of a container that runs ImageCrashing or ImageFailing.
var CrashLog = []string{
	"starting server",
	"reading /etc/app/config.yaml",
	"fatal: config.yaml: the setting database_url is missing",
}

var exitCodes = map[string]int32{ImageCrashing: 2, ImageFailing: 1}

// HoldImage keeps pods that have not started yet in ContainerCreating if they
// use the image. It may be a whole reference, or one without its tag, or the
// last part of that, such as "cert-manager-webhook".
func (c *Cluster) HoldImage(image string) (release func()) {
	c.holds.change(image, +1)
	return sync.OnceFunc(func() { c.holds.change(image, -1) })
}

type imageHolds struct {
	mu     sync.Mutex
	counts map[string]int
}

func (h *imageHolds) change(image string, by int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.counts == nil {
		h.counts = map[string]int{}
	}
	h.counts[image] += by
}

func (h *imageHolds) holds(pod *corev1.Pod) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		tagged, _, _ := strings.Cut(c.Image, "@")
		folder, file := path.Split(tagged)
		name, _, _ := strings.Cut(file, ":")
		return h.counts[c.Image]+h.counts[folder+name]+h.counts[name] > 0
	})
}
