package plan

import (
	"fmt"
	"strings"
	"testing"

	"example.com/bootstrap/internal/record"
)

func TestOwnerInAStateNamespace(t *testing.T) {
	recorded := setOf(recordOf("app", configMap("x")))
	inDefault, inOther := recordOf("app", configMap("x")), recordOf("app", configMap("x"))
	inDefault.Namespace, inOther.Namespace = "kube-system", "other"
	scoped := all(marked, annotated(ScopeAnnotation, "team"), managedBy("bootstrap/team/demo", "Apply", "", ""))
	const plain, inTeam = "map[bootstrap/owner:demo]", "map[bootstrap/owner:demo bootstrap/state-namespace:team]"
	for _, c := range []struct {
		name           string
		owner          Owner
		live           edit
		isOurs         bool
		manager, marks string
	}{
		{"its own object", NewOwner("demo", "team", nil, nil), scoped, true, "bootstrap/team/demo", inTeam},
		{"what the release marked for it", NewOwner("demo", "team", recorded, nil), ours, true, "bootstrap/demo", plain},
		{"the same, with the record lost", NewOwner("demo", "team", nil, nil), ours, true, "bootstrap/demo", plain},
		{"what the release shared for it", NewOwner("demo", "team", recorded, nil), applied, false, "bootstrap/demo", plain},
		{"what a namesake shares", NewOwner("demo", "team", nil, nil), applied, false, "bootstrap/team/demo", inTeam},
		{"a namesake's, by its record", NewOwner("demo", "team", nil, []*record.Record{inDefault}), ours, false, "bootstrap/team/demo", inTeam},
		{"in both records", NewOwner("demo", "team", recorded, []*record.Record{inDefault}), ours, true, "bootstrap/demo", plain},
		{"what the release marked for a namesake", NewOwner("demo", "kube-system", nil, []*record.Record{inOther}), ours, false, "bootstrap/demo",
			"map[bootstrap/owner:demo bootstrap/state-namespace:kube-system]"},
	} {
		live := object(c.live)
		if isOurs, manager, marks := c.owner.Marked(live), c.owner.ManagerOf(live), fmt.Sprint(c.owner.Marks(live)); isOurs != c.isOurs || manager != c.manager || marks != c.marks {
			t.Errorf("%s: got %t, %s and %s", c.name, isOurs, manager, marks)
		}
	}
}

func TestLongestNamesMakeValidAndDistinctManagers(t *testing.T) {
	long := strings.Repeat("a", 62)
	first, second := NewOwner(long+"1", long+"a", nil, nil).Manager(), NewOwner(long+"2", long+"a", nil, nil).Manager()
	if first == second || len(first) > maxManagerLength {
		t.Errorf("got %s and %s", first, second)
	}
}
