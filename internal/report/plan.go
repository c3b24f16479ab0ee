package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/redact"
)

var actionStyles = map[event.Action]struct {
	sign  string
	color color
}{
	event.Create:   {"+", green},
	event.Update:   {"~", yellow},
	event.Recreate: {"!", red},
	event.Delete:   {"-", red},
	event.Run:      {">", yellow},
	event.Keep:     {"=", plain},
}

// Plan prints what `up`, or a rollback, would do.
func (p *Printer) Plan(plan *event.Plan) {
	if p.JSON {
		p.Document(struct {
			OK      bool `json:"ok"`
			Changes bool `json:"changes"`
			*event.Plan
		}{plan.Succeeds(), plan.HasChanges(), &event.Plan{Addons: append([]*event.AddonPlan{}, plan.Addons...)}})
		return
	}
	if p.Markdown != nil {
		fmt.Fprint(p.out, p.Markdown([]event.ClusterResult[event.Plan]{{Result: plan}}))
		return
	}
	p.planBody(plan)
	p.Result("%s", describePlan(plan))
}

func (p *Printer) planBody(plan *event.Plan) {
	for _, addon := range plan.Addons {
		if len(addon.Changes)+len(addon.Failures)+len(addon.Notes) == 0 && addon.Note == "" && addon.RollbackTo == 0 {
			continue
		}
		command := "up"
		if addon.RollbackTo > 0 {
			command = "rollback"
		}
		p.out.line(bold, "%s", PlanHeading(addon))
		for _, change := range addon.Changes {
			p.out.change(change)
		}
		for _, failure := range addon.Failures {
			p.out.line(red, "  `%s` would fail:", command)
			p.out.failure("    ", failure)
		}
		p.out.notes(addon.Notes)
		p.Result("")
	}
}

// describePlan adds a plan's changes up.
func describePlan(plan *event.Plan) string {
	totals, unchanged := map[event.Action]int{}, 0
	for _, addon := range plan.Addons {
		unchanged += addon.Unchanged
		for _, change := range addon.Changes {
			totals[change.Action]++
		}
	}
	return fmt.Sprintf("%d to create, %d to change, %d to delete, %d unchanged",
		totals[event.Create], totals[event.Update]+totals[event.Recreate], totals[event.Delete], unchanged)
}

// change prints one object's action, and the fields that would change.
func (s stream) change(change event.Change) {
	style, note := actionStyles[change.Action], ""
	if change.Note != "" {
		note = " (" + change.Note + ")"
	}
	s.line(style.color, "  %s %s %s%s", style.sign, change.Action, change.Object, note)
	for _, field := range change.Fields {
		s.field(field)
	}
}

func (s stream) notes(notes []event.Note) {
	for _, note := range notes {
		if note.Object != nil {
			s.line(plain, "  note: %s: %s", note.Object, note.Message)
		} else {
			s.line(plain, "  note: %s", note.Message)
		}
	}
}

// field prints one field's change as a diff.
func (s stream) field(field event.FieldChange) {
	var from, to string
	// Of a text with several lines, such as a file in a ConfigMap, only the lines that differ are shown.
	if json.Unmarshal(field.From, &from) == nil && json.Unmarshal(field.To, &to) == nil && strings.Contains(from+to, "\n") {
		s.line(yellow, "      ~ %s:", field.Path)
		before, after := difflib.SplitLines(from), difflib.SplitLines(to)
		for _, edit := range difflib.NewMatcher(before, after).GetOpCodes() {
			if edit.Tag != 'e' {
				s.diffLines(red, "-", before[edit.I1:edit.I2])
				s.diffLines(green, "+", after[edit.J1:edit.J2])
			} else { // Lines that look alike may differ in what is hidden.
				s.diffLines(yellow, "?", slices.DeleteFunc(slices.Clone(after[edit.J1:edit.J2]), func(line string) bool { return !strings.Contains(line, redact.Hidden) }))
			}
		}
		return
	}
	switch {
	case field.From == nil:
		s.line(green, "      + %s: %s", field.Path, shorten(field.To))
	case field.To == nil:
		s.line(red, "      - %s: %s", field.Path, shorten(field.From))
	default:
		s.line(yellow, "      ~ %s: %s -> %s", field.Path, shorten(field.From), shorten(field.To))
	}
}

// diffLines prints lines of a text, each after the sign.
func (s stream) diffLines(c color, sign string, lines []string) {
	for _, text := range lines {
		s.line(c, "          %s %s", sign, strings.TrimSuffix(text, "\n"))
	}
}

// shorten truncates a long value, and says where to find all of it.
func shorten(value json.RawMessage) string {
	const maxRunes = 300
	if text := []rune(string(value)); len(text) > maxRunes {
		return fmt.Sprintf("%s... (%d bytes; --output json has it whole)", string(text[:maxRunes]), len(value))
	}
	return string(value)
}

// Status prints each addon's version, health and drift.
func (p *Printer) Status(status *event.Status) {
	if p.JSON {
		p.Document(status)
		return
	}
	statuses := status.Addons
	rows := [][]string{{"ADDON", "VERSION", "HEALTH", "OBJECTS", "DRIFTED", "PENDING"}}
	for _, s := range statuses {
		rows = append(rows, []string{s.Addon, oneLine(s.Version), string(s.Health), strconv.Itoa(s.Objects), strconv.Itoa(len(s.Drift)), strconv.Itoa(s.Pending)})
	}
	p.Table(rows)
	for _, s := range slices.DeleteFunc(slices.Clone(statuses), func(s *event.AddonStatus) bool { return len(s.Problems)+len(s.Drift)+len(s.Kept)+len(s.Notes) == 0 }) {
		p.out.line(bold, "\n%s:", s.Addon)
		for _, problem := range s.Problems {
			p.out.failure("  ", problem)
		}
		if len(s.Drift) > 0 {
			p.Result("  drift, which `up` would repair:")
		}
		for _, change := range s.Drift {
			p.out.change(change)
		}
		for _, id := range s.Kept {
			p.Result("  = kept %s", id)
		}
		p.out.notes(s.Notes)
	}
}
