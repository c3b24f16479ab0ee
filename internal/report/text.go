package report

import (
	"strings"

	"example.com/bootstrap/internal/event"
)

// FieldText gives the lines that a plan prints for one field, without colour.
func FieldText(field event.FieldChange) string {
	var text strings.Builder
	stream{Writer: &text}.field(field)
	return text.String()
}

// FailureText gives the lines that are printed for a failure, without colour.
func FailureText(f event.Failure) string {
	var text strings.Builder
	stream{Writer: &text}.failure("", f)
	return text.String()
}

// PlanHeading gives the line that stands above an addon's plan.
func PlanHeading(addon *event.AddonPlan) string {
	heading := label(addon.Addon, addon.RollbackTo) + ":"
	switch {
	case addon.Note != "":
		return heading + " " + addon.Note
	case addon.Removed:
		return addon.Addon + ": no longer in the config; `up` removes it once you confirm, or with -y"
	}
	return heading
}
