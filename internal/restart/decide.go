// Package restart implements `restart_on_change`: it finds the workloads whose ConfigMaps or Secrets have changed,
// and gives their pod templates a new mark.
//
// It compares states, and does not follow events. A workload's entry in the record says which values its pods have
// seen, so a rollout stays due until it is written, whichever run wrote the values and however that run ended.
package restart

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
)

// pods is what the cluster showed of a workload.
type pods struct {
	exist bool
	mark  string // the mark on their template, or ""
}

// input is one ConfigMap or Secret of a workload. If the config doesn't bring it, only Use is set.
type input struct {
	graph.Use
	// now has the values that the cluster holds. It is nil if they are not known.
	now values
	// next has the values that it holds once the run has ended. It is nil unless they are the config's.
	next values
	// ignore has the paths that `ignore` names for it, whose keys are in neither.
	ignore []manifest.FieldPath
}

// decide says whether a workload rolls, and what its entry holds before and after its write.
func decide(recorded record.Restart, live pods, inputs []input) plan.Restart {
	key, earlier := signer(cmp.Or(recorded.Key, rand.Text())), parseVersions(recorded.Seen)
	seen, next := versions{}, versions{}
	for _, in := range inputs {
		name, now, coming := key.nameOf(in), key.versionOf(in, in.now), key.versionOf(in, in.next)
		// Pods of which nothing is recorded are taken to have the values that the cluster holds.
		if seen[name] = earlier[name]; !live.exist || !isComparable(seen[name], cmp.Or(now, coming)) {
			seen[name] = cmp.Or(now, coming)
		}
		next[name] = cmp.Or(coming, seen[name])
	}

	// The record is behind the pods after a kill, and if it is lost or restored. Their mark can prove what they have seen.
	mark := recorded.Mark
	if recorded.Key == "" || countOf(live.mark) > countOf(mark) {
		if mark = live.mark; mark == key.markOf(countOf(mark), next) {
			seen = maps.Clone(next)
		}
	}

	var changed []string
	for _, in := range inputs {
		name := key.nameOf(in)
		switch {
		case !live.exist:
			seen[name] = next[name]
		case seen[name] == next[name] && in.now != nil && in.next != nil:
			// If the run replaces other values, as in a repair of drift, any pod may have started with those.
			seen[name] = key.versionOf(in, in.now)
		}
		if seen[name] != next[name] {
			changed = append(changed, in.ID.Kind+" "+in.ID.Name)
		}
	}
	restart := plan.Restart{Before: record.Restart{Key: string(key), Mark: mark, Seen: seen.String()}}
	if restart.After = restart.Before; len(changed) > 0 {
		restart.After.Mark, restart.After.Seen = key.markOf(countOf(mark)+1, next), next.String()
		restart.Reason = "rollout for a change of " + strings.Join(changed, ", ")
	}
	return restart
}

// signer is a workload's key. Only its entry in the record has it, so a mark can't be used to test a guess at a value.
type signer string

// sign gives a keyed hash, of so many hexadecimal digits, of some strings and lists of strings.
func (s signer) sign(digits int, parts ...any) string {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(mac.Sum(nil))[:digits]
}

// nameOf gives a short name for an input. The name covers the keys, as a version means nothing for other keys.
func (s signer) nameOf(in input) string { return s.sign(12, in.ID.Kind, in.ID.Name, in.Keys) }

// versionOf hashes those of the values that the workload uses, or gives "" for nil. A hash of `ignore` comes before the dot.
func (s signer) versionOf(in input, data values) string {
	if data == nil {
		return ""
	}
	var used []string
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if in.Has(key) {
			used = append(used, key, data[key])
		}
	}
	return s.sign(4, in.ignore) + "." + s.sign(16, used)
}

// isComparable reports whether a recorded version exists and says something about the current one, which may be "" for unknown.
func isComparable(recorded, current string) bool {
	ignored, _, _ := strings.Cut(current, ".")
	return recorded != "" && strings.HasPrefix(recorded, ignored)
}

// markOf gives the mark of a workload's rollout with that number, in which its pods get those versions.
func (s signer) markOf(count int, of versions) string {
	return strconv.Itoa(count) + "-" + s.sign(20, strconv.Itoa(count), of.String())
}

// countOf gives the number in a mark, and 0 if it has none.
func countOf(mark string) int {
	number, _, _ := strings.Cut(mark, "-")
	count, err := strconv.ParseInt(number, 10, 32)
	if err != nil {
		return 0
	}
	return int(count)
}

// versions has the version of each of a workload's inputs by its name, with "" for one that is not known.
type versions map[string]string

// String gives the form that a record holds.
func (v versions) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if v[name] != "" {
			pairs = append(pairs, name+"="+v[name])
		}
	}
	return strings.Join(pairs, " ")
}

func parseVersions(text string) versions {
	parsed := versions{}
	for pair := range strings.FieldsSeq(text) {
		name, version, _ := strings.Cut(pair, "=")
		parsed[name] = version
	}
	return parsed
}
