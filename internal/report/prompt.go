package report

import (
	"fmt"
	"io"
	"slices"

	"example.com/bootstrap/internal/event"
)

// AskToDelete lists the deletions, and leaves the cursor after the question.
func AskToDelete(terminal io.Writer, deletions []event.Deletion) {
	s := stream{Writer: terminal}
	list := func(heading string, listed []event.Deletion) {
		s.line(plain, "%s", heading)
		// An object that goes on several clusters of a fleet stands once.
		var distinct []event.Deletion
		clusters := map[event.Deletion][]string{}
		for _, deletion := range listed {
			cluster := deletion.Cluster
			if deletion.Cluster = ""; clusters[deletion] == nil {
				distinct = append(distinct, deletion)
			}
			clusters[deletion] = append(clusters[deletion], cluster)
		}
		for _, deletion := range distinct {
			if on := clusters[deletion]; on[0] == "" {
				s.line(plain, "  %s: %s", deletion.Addon, deletion.Object)
			} else {
				s.line(plain, "  %s: %s, on %s", deletion.Addon, deletion.Object, NameClusters(on))
			}
		}
	}
	objects := slices.DeleteFunc(slices.Clone(deletions), func(d event.Deletion) bool { return d.OnlyEdit })
	edits := slices.DeleteFunc(slices.Clone(deletions), func(d event.Deletion) bool { return !d.OnlyEdit })
	if len(objects) > 0 || len(edits) == 0 {
		list("These objects will be deleted:", objects)
	}
	if len(edits) == 0 {
		fmt.Fprint(s, "Delete them? [y/N] ")
		return
	}
	list("The edits of these objects will be withdrawn:", edits)
	fmt.Fprint(s, "Go on? [y/N] ")
}
