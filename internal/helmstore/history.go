package helmstore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Our own labels on a revision's Secret. Helm copies labels from one revision to the next, so writtenAsLabel
// repeats the revision's number, and the others count only where the two agree.
const (
	labelPrefix    = "bootstrap/"
	writtenAsLabel = labelPrefix + "written-as"
	writerLabel    = labelPrefix + "written-by"
	scopeLabel     = labelPrefix + "state-namespace"
	inputsLabel    = labelPrefix + "inputs"
	digestLabel    = labelPrefix + "digest"
)

// Writer is the config that wrote a revision. The zero value stands for Helm.
type Writer struct{ Name, StateNamespace string }

func (w Writer) String() string {
	if w == (Writer{}) {
		return "Helm"
	}
	return fmt.Sprintf("bootstrap (name: %s, state_namespace: %s)", w.Name, w.StateNamespace)
}

// Revision is what the labels of one Secret say.
type Revision struct {
	Number int
	Status common.Status
	Writer Writer
	// Inputs is the hash of the chart and all that configures it, and Digest that of the objects too. Helm's revisions have neither.
	Inputs, Digest string
	// Labels are those that a user has given the release.
	Labels map[string]string
}

func revisionOf(secret metav1.Object) Revision {
	labels := secret.GetLabels()
	r := Revision{Status: common.Status(labels["status"]), Labels: map[string]string{}}
	r.Number, _ = strconv.Atoi(labels["version"]) // Helm can't use a revision that has none either.
	if labels[writtenAsLabel] == labels["version"] {
		r.Writer, r.Inputs, r.Digest = Writer{labels[writerLabel], labels[scopeLabel]}, labels[inputsLabel], labels[digestLabel]
	}
	for key, value := range labels {
		if !strings.HasPrefix(key, labelPrefix) && !slices.Contains([]string{"name", "owner", "status", "version", "createdAt", "modifiedAt"}, key) {
			r.Labels[key] = value
		}
	}
	return r
}

// History is a release's revisions, oldest first.
type History []Revision

// Latest gives the zero Revision if there is none.
func (h History) Latest() Revision {
	return h.Last(func(Revision) bool { return true })
}

// Last gives the newest revision that is wanted, or the zero Revision.
func (h History) Last(wanted func(Revision) bool) Revision {
	for _, r := range slices.Backward(h) {
		if wanted(r) {
			return r
		}
	}
	return Revision{}
}

// IsInstalled reports whether the release exists, and is not one whose history `helm uninstall` has kept.
func (h History) IsInstalled() bool {
	return h.Latest().Status != common.StatusUninstalled &&
		slices.ContainsFunc(h, func(r Revision) bool {
			return r.Status != common.StatusUninstalled && r.Status != common.StatusSuperseded
		})
}

// IsTakenFrom reports whether the release is installed, and another than w wrote its latest revision.
func (h History) IsTakenFrom(w Writer) bool { return h.IsInstalled() && h.Latest().Writer != w }

// Outdated lists the revisions that are to be marked superseded: all that precede a deployed latest one, and have not ended otherwise.
func (h History) Outdated() History {
	if h.Latest().Status != common.StatusDeployed {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(h[:len(h)-1]), func(r Revision) bool {
		return slices.Contains([]common.Status{common.StatusSuperseded, common.StatusFailed, common.StatusUninstalled}, r.Status)
	})
}

// Beyond lists the oldest revisions, which are to go if limit are to stay. The latest and the deployed one always stay.
func (h History) Beyond(limit int) History {
	deployed := h.Last(func(r Revision) bool { return r.Status == common.StatusDeployed })
	others := slices.DeleteFunc(slices.Clone(h), func(r Revision) bool { return r.Number == deployed.Number || r.Number == h.Latest().Number })
	return others[:min(max(len(h)-limit, 0), len(others))]
}
