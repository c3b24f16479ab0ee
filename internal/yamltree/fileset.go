package yamltree

import (
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/manifest"
)

// FileSet lets one tree hold the nodes of several files. A node has a line but no file, so the set numbers the lines
// of all its files in one run, as package go/token does. The zero value is an empty set.
type FileSet struct {
	names []string
	bases []int // what was added to the lines of each file
	last  int   // the highest line given out
	notes map[*yaml.Node]string
}

// Add renumbers the lines of a tree that Parse has read from file.
func (s *FileSet) Add(file string, root *yaml.Node) {
	base := s.last
	s.names, s.bases = append(s.names, file), append(s.bases, base)
	for node := range Nodes(root) {
		node.Line = base + max(node.Line, 1)
		s.last = max(s.last, node.Line)
	}
}

// position gives the file and line that a renumbered line stands for.
func (s *FileSet) position(line int) (_ manifest.Position, found bool) {
	next, _ := slices.BinarySearch(s.bases, line)
	if next == 0 {
		return manifest.Position{}, false
	}
	return manifest.Position{File: s.names[next-1], Line: line - s.bases[next-1]}, true
}

// Note says where a node's value came from, if that is not its own line. Every error about the node ends with the note.
func (s *FileSet) Note(node *yaml.Node, note string) {
	if s.notes == nil {
		s.notes = map[*yaml.Node]string{}
	}
	s.notes[node] = note
}
