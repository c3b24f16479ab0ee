package payload

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/plan"
)

// RestartAnnotation is the annotation of a pod template by which `restart_on_change` rolls a workload.
const RestartAnnotation = "bootstrap/restart-on-change"

var restartMark = managed.Path("spec", "template", "metadata", "annotations", RestartAnnotation)

// RestartMarkOf gives the RestartAnnotation of a workload's pod template, or "".
func RestartMarkOf(workload *unstructured.Unstructured) string {
	value, _ := managed.Lookup(workload.Object, restartMark)
	mark, _ := value.(string)
	return mark
}

// SetRestart gives a prepared workload its Restart, and the mark of that. Its hash stays that of the manifest,
// so that turning `restart_on_change` on or off changes no object.
func SetRestart(d *plan.Desired, restart plan.Restart) {
	if d.Restart = restart; restart.After.Mark != "" {
		managed.Set(d.Object, restartMark, restart.After.Mark)
	}
}

// keepRestartMark gives body the mark that is due, whatever `ignore` covers. If none is, a mark that we have
// written earlier stays, since its removal would roll the workload.
func keepRestartMark(d *plan.Desired, body, live *unstructured.Unstructured, held Holdings) {
	mark := d.Restart.After.Mark
	if mark == "" && held.Own.Has(restartMark) && RestartMarkOf(body) == "" {
		mark = RestartMarkOf(live)
	}
	if mark != "" {
		managed.Set(body.Object, restartMark, mark)
	}
}
