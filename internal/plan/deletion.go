package plan

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// The reasons of DecideDeletion, besides those that it shares with other decisions.
const (
	Replaced     Reason = "another object has taken its name"
	StillWanted  Reason = "the config still has it"
	MayHoldData  Reason = "it may hold data"
	MarkedToKeep Reason = "it is marked to be kept"
	SecretValues Reason = "the config can't give the Secret its values again"
	Withheld     Reason = "its chart renders it only when it is first installed"
	IsNode       Reason = "it is a Node"
	InUse        Reason = "a record that stays depends on it"
)

// DeletionPolicy is what bears on every deletion of a run.
type DeletionPolicy struct {
	Owner          Owner
	StateNamespace string
	// Purge allows deleting what holds data or is marked to be kept.
	Purge bool
	// Staying is the config's records, less what the run removes. Under Purge it has those of other configs too.
	Staying []*record.Record
	// ConfirmedUIDs are the objects that this run has found to be in the config.
	ConfirmedUIDs sets.Set[types.UID]
}

// Staying gives copies of the records, less the entries of the removals.
func Staying(records record.Set, removals []*Removal) []*record.Record {
	var staying []*record.Record
	for _, rec := range records.Sorted() {
		rest := record.New(rec.Name, rec.Addon)
		rest.Header, rest.Release = rec.Header, rec.Release
		maps.Copy(rest.Entries, rec.Entries)
		if i := slices.IndexFunc(removals, func(removal *Removal) bool { return removal.Record == rec }); i >= 0 {
			for _, entry := range removals[i].Entries {
				delete(rest.Entries, entry.ID)
			}
		}
		staying = append(staying, rest)
	}
	return staying
}

// DecideDeletion says what becomes of one entry of a removal: Delete, Keep, Skip (it stays, but leaves the record) or Forget.
// It asks for ReadWhole where it needs the kind that a CRD defines.
func DecideDeletion(removal *Removal, entry record.Entry, live Live, policy DeletionPolicy) Decision {
	switch {
	case live.Forbidden: // This is set only for a Namespace whose entry has no UID. A user who can't read it can't have created it.
		return Decision{Operation: Forget, Reason: NotReadable}
	case live.Object == nil:
		return Decision{Operation: Forget, Reason: Absent}
	}
	if reason, message := whyNotOurs(removal, entry, live.Object, policy); reason != "" {
		return Decision{Operation: Skip, Reason: reason, Message: message}
	}
	kind := entry.GroupKind()
	switch precious := whyIrreplaceable(removal, entry, live.Object); {
	case kind == manifest.Node:
		return Decision{Operation: Skip, Reason: IsNode, Message: "a Node is never deleted"}
	case live.isTerminating():
		return Decision{Operation: Delete, Reason: Terminating}
	case removal.Record.Handover && !removal.Requested:
		return Decision{Operation: Keep, Reason: HandedOver, Message: "an addon with `handover` is never pruned"}
	case !policy.Purge && precious.Operation == Keep:
		return precious
	case kind == manifest.CRD && live.Whole() == nil:
		return Decision{Operation: ReadWhole, Reason: MayHoldData}
	case HoldsData(kind):
		if message := whoUses(entry.ID, live, policy); message != "" {
			return Decision{Operation: Keep, Reason: InUse, Message: message}
		}
	}
	return Decision{Operation: Delete, Reason: LeftConfig}
}

// whyIrreplaceable gives a Keep for an object that only a purge may delete, and otherwise the zero Decision.
func whyIrreplaceable(removal *Removal, entry record.Entry, live metav1.Object) Decision {
	isSecret := entry.GroupKind() == manifest.Secret
	switch {
	case HoldsData(entry.GroupKind()):
		return KeepUntilPurge(removal, MayHoldData, "it may hold data")
	case IsMarkedToKeep(live):
		return Decision{Operation: Keep, Reason: MarkedToKeep, Message: "it is marked helm.sh/resource-policy: keep"}
	case isSecret && entry.CreateOnly:
		return KeepUntilPurge(removal, SecretValues, "it is `create_only`, so the config may not have its values")
	case isSecret && entry.Generated:
		return KeepUntilPurge(removal, SecretValues, "it may hold generated values")
	case isSecret && FilledBy(live) != "":
		return KeepUntilPurge(removal, SecretValues, "it holds values that "+FilledBy(live)+" put there")
	case entry.Withheld && !removal.Requested:
		return Decision{Operation: Keep, Reason: Withheld, Message: "its chart renders it only when it is first installed"}
	}
	return Decision{}
}

// lossByRecreation says why an object can't be made again from its manifest, or gives "".
func lossByRecreation(desired *Desired, recorded record.Entry, live *unstructured.Unstructured) string {
	switch {
	case IsMarkedToKeep(live):
		return "it is marked helm.sh/resource-policy: keep"
	case !desired.Is(manifest.Secret):
		return ""
	case recorded.Generated, desired.Generated:
		return "it may hold generated values"
	}
	filler := FilledBy(live)
	for key, value := range manifest.Map(live.Object, "data") {
		// A value that the manifest replaces would be lost to an update too.
		if filler != "" && value != "" && manifest.Text(desired.Object, "data", key) == "" {
			return "it holds values that " + filler + " put there"
		}
	}
	return ""
}

// KeepUntilPurge keeps an object of a removal, and says how to delete it all the same.
func KeepUntilPurge(removal *Removal, reason Reason, why string) Decision {
	return Decision{Operation: Keep, Reason: reason, Message: why + "; `bootstrap down --purge " + removal.Record.Addon + "` deletes it"}
}

// whyNotOurs says why an entry gives no right to delete the live object. The reason is "" if it does.
func whyNotOurs(removal *Removal, entry record.Entry, live metav1.Object, policy DeletionPolicy) (_ Reason, message string) {
	marked, otherOwner := policy.Owner.Marked(live), policy.Owner.OtherOwner(live)
	switch {
	case entry.Shared || (entry.GroupKind() == manifest.Namespace && !marked):
		return NotOurs, "this config did not create it"
	case otherOwner != "":
		return OwnedByOther, "it now belongs to " + otherOwner
	case isTakenByHelm(removal, live, policy.Owner):
		return OwnedByOther, "it now belongs to Helm"
	// An entry with no UID is an intent that a killed run left. Only the owner annotation shows that the write went through.
	case entry.UID != live.GetUID() && (entry.UID != "" || !marked):
		return Replaced, "it is not the object that this config wrote"
	case policy.ConfirmedUIDs.Has(live.GetUID()):
		return StillWanted, "the config still has it, under another API group"
	}
	for _, other := range policy.Staying {
		isThisConfig := other.Name == policy.Owner.Name && (other.Namespace == "" || other.Namespace == policy.StateNamespace)
		if theirs, listed := other.Entries[entry.ID]; listed && !theirs.Kept && isThisConfig && !HoldsData(entry.GroupKind()) {
			return StillWanted, "addon " + other.Addon + " has it too"
		}
	}
	return "", ""
}

// whoUses names a record that lists an object which holds data, or that would lose objects with a Namespace or CRD. It gives "" if none does.
func whoUses(id manifest.ID, live Live, policy DeletionPolicy) string {
	goesWithIt := func(record.Entry) bool { return false }
	switch id.GroupKind() {
	case manifest.Namespace:
		if id.Name == policy.StateNamespace || slices.ContainsFunc(policy.Staying, func(r *record.Record) bool { return r.Namespace == id.Name }) {
			return "records are kept in it"
		}
		goesWithIt = func(entry record.Entry) bool { return entry.Namespace == id.Name }
	case manifest.CRD:
		defined := manifest.DefinedKind(live.Whole().Object)
		goesWithIt = func(entry record.Entry) bool { return entry.GroupKind() == defined }
	}
	for _, other := range policy.Staying {
		for _, entry := range other.Entries {
			// Another record's kept entry for the same object doesn't count, or neither of two such records could ever purge it.
			if (entry.ID == id && !entry.Kept) || goesWithIt(entry) {
				return fmt.Sprintf("addon %s of the config named %s uses it", other.Addon, other.Name)
			}
		}
	}
	return ""
}

// PossibleDeletions lists what the removals delete at most, for a user to agree to before the cluster is read.
// It decides as if each object were just as its entry has it, and no other record used it.
func PossibleDeletions(removals []*Removal, owner Owner, purge bool) []event.Deletion {
	var deletions []event.Deletion
	for _, removal := range removals {
		if DecidePrune(removal, PrunePolicy{Prune: true, WholeAddons: true}).Operation != Delete {
			continue
		}
		for _, id := range removal.Edited {
			deletions = append(deletions, event.Deletion{Addon: removal.Record.Addon, Object: *id.Ref(), OnlyEdit: true})
		}
		for _, entry := range removal.Entries {
			assumed := &unstructured.Unstructured{}
			assumed.SetUID(entry.UID)
			assumed.SetAnnotations(map[string]string{OwnerAnnotation: owner.Name})
			if DecideDeletion(removal, entry, Live{Object: assumed}, DeletionPolicy{Owner: owner, Purge: purge}).Operation == Delete {
				deletions = append(deletions, event.Deletion{Addon: removal.Record.Addon, Object: *entry.Ref()})
			}
		}
	}
	return deletions
}
