package report

import (
	"fmt"
	"io"

	"example.com/bootstrap/internal/event"
)

// AskToDelete lists the deletions, and leaves the cursor after the question.
func AskToDelete(terminal io.Writer, deletions []event.Deletion) {
	s := stream{Writer: terminal}
	s.line(plain, "These objects will be deleted:")
	for _, deletion := range deletions {
		s.line(plain, "  %s: %s", deletion.Addon, deletion.Object)
	}
	fmt.Fprint(s, "Delete them? [y/N] ")
}
