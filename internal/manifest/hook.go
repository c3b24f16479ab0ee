package manifest

import (
	"slices"
	"strconv"
	"strings"
)

// HookAnnotation makes an object of a chart a hook.
const HookAnnotation = "helm.sh/hook"

// Phase is a moment at which hooks run.
type Phase string

// The phases that a run has. Helm's others, for tests and rollbacks, never come.
const (
	PreInstall  Phase = "pre-install"
	PostInstall Phase = "post-install"
	PreUpgrade  Phase = "pre-upgrade"
	PostUpgrade Phase = "post-upgrade"
	PreDelete   Phase = "pre-delete"
	PostDelete  Phase = "post-delete"
)

// Hook is what Helm's annotations say of an object.
type Hook struct {
	Phases []Phase
	Weight int

	DeleteBeforeCreation, DeleteOnSuccess, DeleteOnFailure bool
}

// HookPhases reads the value of HookAnnotation.
func HookPhases(list string) []Phase {
	var phases []Phase
	for _, word := range words(list) {
		if slices.Contains([]Phase{PreInstall, PostInstall, PreUpgrade, PostUpgrade, PreDelete, PostDelete}, Phase(word)) {
			phases = append(phases, Phase(word))
		}
	}
	return phases
}

func words(list string) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " ")))
}

// Hook gives nil for an ordinary object. Outside a chart the annotation means nothing, as to kubectl.
func (o *Object) Hook() *Hook {
	if o.Origin != ChartTemplate {
		return nil
	}
	annotations := o.GetAnnotations()
	if _, isHook := annotations[HookAnnotation]; !isHook {
		return nil
	}
	hook := &Hook{Phases: HookPhases(annotations[HookAnnotation])}
	hook.Weight, _ = strconv.Atoi(annotations["helm.sh/hook-weight"]) // Helm takes anything else for 0.
	if policies := words(annotations["helm.sh/hook-delete-policy"]); o.GroupKind() != CRD {
		hook.DeleteBeforeCreation = len(policies) == 0 || slices.Contains(policies, "before-hook-creation")
		hook.DeleteOnSuccess, hook.DeleteOnFailure = slices.Contains(policies, "hook-succeeded"), slices.Contains(policies, "hook-failed")
	}
	return hook
}
