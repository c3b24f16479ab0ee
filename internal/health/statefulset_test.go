package health

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestStuckPods(t *testing.T) {
	type (
		set  = appsv1.StatefulSet
		pods = []corev1.Pod
	)
	pod := func(name, revision string, ready corev1.ConditionStatus, changes ...func(*corev1.Pod)) corev1.Pod {
		p := corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{appsv1.StatefulSetRevisionLabel: revision},
			OwnerReferences: []metav1.OwnerReference{{UID: "set", Controller: new(true)}},
		}}
		if ready != "" {
			p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}
		}
		for _, change := range changes {
			change(&p)
		}
		return p
	}
	broken := func(name string, changes ...func(*corev1.Pod)) corev1.Pod {
		return pod(name, "bad", "False", changes...)
	}
	partition := func(s *set) {
		s.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}
	}
	parallel := func(s *set) { s.Spec.PodManagementPolicy = appsv1.ParallelPodManagement }
	deletesClaims := func(s *set) {
		s.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenScaled: "Delete", WhenDeleted: "Delete"}
	}
	for _, c := range []struct {
		name            string
		change          func(*set)
		pods            pods
		deleted, blamed string
	}{
		{"a broken pod of another template", nil, pods{pod("db-0", "good", "True"), broken("db-1")}, "db-1", "db-1"},
		{"one that was never scheduled", nil, pods{pod("db-1", "bad", "")}, "db-1", "db-1"},
		{"several, the highest first", nil, pods{broken("db-10"), broken("db-0"), broken("db-2")}, "db-10 db-2 db-0", "db-10"},
		{"not one that is ready", nil, pods{pod("db-1", "bad", "True")}, "", ""},
		{"not one that has the template", nil, pods{pod("db-1", "good", "False")}, "", ""},
		{"not one that is terminating", nil, pods{broken("db-1", func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) })}, "", ""},
		{"not another owner's", nil, pods{broken("db-1", func(p *corev1.Pod) { p.OwnerReferences[0].UID = "other" })}, "", ""},
		{"not one with no owner", nil, pods{broken("db-1", func(p *corev1.Pod) { p.OwnerReferences = nil })}, "", ""},
		{"not one with no ordinal", nil, pods{broken("db-backup")}, "", ""},
		{"none before the controller has seen the template", func(s *set) { s.Generation++ }, pods{broken("db-1")}, "", ""},
		{"none with no update revision", func(s *set) { s.Status.UpdateRevision = "" }, pods{broken("db-1")}, "", ""},
		{"none of a set that is being deleted", func(s *set) { s.DeletionTimestamp = new(metav1.Now()) }, pods{broken("db-1")}, "", "db-1"},
		{"OnDelete leaves it to the user", func(s *set) { s.Spec.UpdateStrategy.Type = "OnDelete" }, pods{broken("db-1")}, "", "db-1"},
		{"from the partition on", partition, pods{broken("db-0"), broken("db-1")}, "db-1", "db-1"},
		{"the partition counts from the first ordinal", func(s *set) {
			partition(s)
			s.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 5}
		}, pods{broken("db-1"), broken("db-5"), broken("db-6")}, "db-6", "db-6"},
		{"under Parallel too", parallel, pods{broken("db-1")}, "db-1", "db-1"},
		{"Parallel waits for the updated pod above it", parallel, pods{broken("db-0"), pod("db-1", "good", "False")}, "db-0", ""},
		{"OrderedReady waits for the lowest", nil, pods{broken("db-0"), pod("db-1", "good", "False")}, "db-0", "db-0"},
		{"one that is scaled away", nil, pods{broken("db-3")}, "db-3", "db-3"},
		{"but not if its claims would go with it", deletesClaims, pods{broken("db-2"), broken("db-3")}, "db-2", "db-2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := &set{
				ObjectMeta: metav1.ObjectMeta{Name: "db", UID: "set", Generation: 3},
				Spec:       appsv1.StatefulSetSpec{Replicas: new(int32(3)), UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: "RollingUpdate"}},
				Status:     appsv1.StatefulSetStatus{ObservedGeneration: 3, UpdateRevision: "good"},
			}
			if c.change != nil {
				c.change(s)
			}
			var names []string
			for _, p := range StuckPods(s, c.pods) {
				names = append(names, p.Name)
			}
			if got := strings.Join(names, " "); got != c.deleted {
				t.Errorf("a rollback deletes %q, want %q", got, c.deleted)
			}
			blamed := ""
			if p := podToBlame(s, c.pods); p != nil {
				blamed = p.Name
			}
			if blamed != c.blamed {
				t.Errorf("the diagnosis names %q, want %q", blamed, c.blamed)
			}
		})
	}
}
