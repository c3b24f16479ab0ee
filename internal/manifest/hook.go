package manifest

import (
	"slices"
	"strconv"
	"strings"
)

// HookAnnotation marks an object in a chart's templates as a hook, and lists the hook's phases.
const HookAnnotation = "helm.sh/hook"

// Phase is a point in an install, upgrade, rollback or deletion at which hooks run.
type Phase string

// The supported phases. Helm's other phase, for tests, never runs.
const (
	PreInstall  Phase = "pre-install"
	PostInstall Phase = "post-install"
	PreUpgrade  Phase = "pre-upgrade"
	PostUpgrade Phase = "post-upgrade"
	PreDelete   Phase = "pre-delete"
	PostDelete  Phase = "post-delete"

	PreRollback  Phase = "pre-rollback"
	PostRollback Phase = "post-rollback"
)

// Hook holds an object's Helm hook annotations: its phases, weight and delete policies.
type Hook struct {
	Phases []Phase
	Weight int

	DeleteBeforeCreation, DeleteOnSuccess, DeleteOnFailure bool
}

// HookPhases parses the value of HookAnnotation, and drops the phases that are not supported.
func HookPhases(list string) []Phase {
	var phases []Phase
	for _, word := range SplitAnnotationList(list) {
		if slices.Contains([]Phase{PreInstall, PostInstall, PreUpgrade, PostUpgrade, PreDelete, PostDelete, PreRollback, PostRollback}, Phase(word)) {
			phases = append(phases, Phase(word))
		}
	}
	return phases
}

// AreIdle reports whether none of a hook's phases is part of an install, an upgrade or a deletion.
func AreIdle(phases []Phase) bool {
	return !slices.ContainsFunc(phases, func(phase Phase) bool { return phase != PreRollback && phase != PostRollback })
}

// IsIdleHook reports whether the object is a hook that only a rollback or `helm test` runs. Nothing that is wrong
// with such a hook may fail an install or an upgrade.
func (o *Object) IsIdleHook() bool {
	hook := o.Hook()
	return hook != nil && AreIdle(hook.Phases)
}

// IsRollbackHook reports whether the object is a hook that only a rollback runs.
func (o *Object) IsRollbackHook() bool { return o.IsIdleHook() && len(o.Hook().Phases) > 0 }

// SplitAnnotationList splits a list at commas and spaces, and converts it to lower case.
func SplitAnnotationList(list string) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " ")))
}

// Hook returns the object's hook settings, or nil if it is not a hook. Outside a chart's templates the annotation
// is ignored, as kubectl ignores it.
func (o *Object) Hook() *Hook {
	if o.Origin != ChartTemplate {
		return nil
	}
	annotations := o.GetAnnotations()
	if _, isHook := annotations[HookAnnotation]; !isHook {
		return nil
	}
	hook := &Hook{Phases: HookPhases(annotations[HookAnnotation])}
	// As in Helm, a weight that is not an integer counts as 0.
	hook.Weight, _ = strconv.Atoi(annotations["helm.sh/hook-weight"])
	// As in Helm, no policy deletes a CRD, because its custom objects would be deleted with it.
	if policies := SplitAnnotationList(annotations["helm.sh/hook-delete-policy"]); o.GroupKind() != CRD {
		hook.DeleteBeforeCreation = len(policies) == 0 || slices.Contains(policies, "before-hook-creation")
		hook.DeleteOnSuccess, hook.DeleteOnFailure = slices.Contains(policies, "hook-succeeded"), slices.Contains(policies, "hook-failed")
	}
	return hook
}
