package manifest

import (
	"reflect"
	"slices"
	"testing"
)

func TestHookPhasesKeepsOnlyThePhasesThatRun(t *testing.T) {
	for list, want := range map[string][]Phase{
		"pre-install,post-install":         {PreInstall, PostInstall},
		" Post-Upgrade ,, pre-upgrade ":    {PostUpgrade, PreUpgrade},
		"pre-delete,test,post-delete":      {PreDelete, PostDelete},
		"test,pre-rollback,post-rollback":  {PreRollback, PostRollback},
		"pre-install-check,crd-install,up": nil,
		"":                                 nil,
	} {
		if got := HookPhases(list); !slices.Equal(got, want) {
			t.Errorf("HookPhases(%q) = %q, want %q", list, got, want)
		}
	}
}

func TestHookReadsHelmsAnnotations(t *testing.T) {
	const preInstall, weight, policy = "helm.sh/hook: pre-install", ", helm.sh/hook-weight: ", ", helm.sh/hook-delete-policy: "
	phases := []Phase{PreInstall}
	for name, c := range map[string]struct {
		annotations string
		want        *Hook
	}{
		"no hook annotation":                {"helm.sh/hook-weight: '1'", nil},
		"the default policy":                {preInstall, &Hook{Phases: phases, DeleteBeforeCreation: true}},
		"a test is a hook that never runs":  {"helm.sh/hook: test", &Hook{DeleteBeforeCreation: true}},
		"a negative weight":                 {preInstall + weight + "'-5'", &Hook{Phases: phases, Weight: -5, DeleteBeforeCreation: true}},
		"a weight that is no integer":       {preInstall + weight + "'1.5'", &Hook{Phases: phases, DeleteBeforeCreation: true}},
		"hook-succeeded replaces a default": {preInstall + policy + "hook-succeeded", &Hook{Phases: phases, DeleteOnSuccess: true}},
		"hook-failed replaces a default":    {preInstall + policy + "hook-failed", &Hook{Phases: phases, DeleteOnFailure: true}},
		"an unknown policy deletes nothing": {preInstall + policy + "never", &Hook{Phases: phases}},
		"every policy": {
			preInstall + policy + "'Before-Hook-Creation, hook-succeeded,hook-failed'",
			&Hook{Phases: phases, DeleteBeforeCreation: true, DeleteOnSuccess: true, DeleteOnFailure: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := parseObject(t, "batch/v1", "Job", "annotations: {"+c.annotations+"}", "")
			o.Origin = ChartTemplate
			if got := o.Hook(); !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestNoPolicyDeletesACRDHook(t *testing.T) {
	for _, policy := range []string{"", "before-hook-creation,hook-succeeded,hook-failed"} {
		o := parseObject(t, "apiextensions.k8s.io/v1", "CustomResourceDefinition", "annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: '"+policy+"'}", "")
		o.Origin = ChartTemplate
		if got, want := o.Hook(), (&Hook{Phases: []Phase{PreInstall}}); !reflect.DeepEqual(got, want) {
			t.Errorf("the policy %q gave %+v, want %+v", policy, got, want)
		}
	}
}

func TestOnlyAChartsTemplatesHaveHooks(t *testing.T) {
	o := parseObject(t, "batch/v1", "Job", "annotations: {helm.sh/hook: pre-install}", "")
	for _, o.Origin = range []Origin{0, Inline, ChartCRD} {
		if hook := o.Hook(); hook != nil {
			t.Errorf("an object of origin %d is the hook %+v", o.Origin, hook)
		}
	}
}
