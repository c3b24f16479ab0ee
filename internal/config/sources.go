package config

import (
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/yamltree"
)

// Sources holds the keys that say where an addon's objects come from. cluster.yml and addon.yml share these keys.
type Sources struct {
	Manifests []Manifest
	Kustomize []yamltree.Word
	Chart     *Chart
	// ChartOverride is a `chart` with only a version, sha256 or release. It is no source, but changes the chart of
	// the addon's definition.
	ChartOverride *Chart
}

// Manifest is an entry of `manifests`: a path, or a URL with an optional checksum.
type Manifest struct {
	yamltree.Word
	SHA256 string
}

// ChartForms lists the ways to say where a chart is, for messages.
const ChartForms = "{repo: URL, name: NAME, version: VERSION} or {path: FOLDER}"

// Chart locates a Helm chart, either at the local Path or in the repository Repo.
type Chart struct {
	Position            manifest.Position
	Note                string // names the variables and the other layers that have a part in the chart's location
	Path                yamltree.Word
	Repo, Name, Version string
	SHA256              string
	PlainHTTP           bool
	Release             string
	HooksWait           bool
}

// ValuesFile is an entry of `values_files`. If Key is set, only the values under that dotted path are used.
type ValuesFile struct {
	yamltree.Word
	Key      string
	Optional bool // the file may be absent
}

// First returns the position of one of the sources, for error messages, and false if there are none.
func (s *Sources) First() (manifest.Position, bool) {
	switch {
	case len(s.Manifests) > 0:
		return s.Manifests[0].Position, true
	case len(s.Kustomize) > 0:
		return s.Kustomize[0].Position, true
	case s.Chart != nil:
		return s.Chart.Position, true
	}
	return manifest.Position{}, false
}

// With adds the readers of the source keys to fields, and returns fields. The readers store their results in s.
func (s *Sources) With(r *yamltree.Reader, fields yamltree.Fields) yamltree.Fields {
	fields["manifests"] = yamltree.Each(func(key string, item *yaml.Node) { s.readManifest(r, key, item) })
	fields["kustomize"] = r.WordsTo(&s.Kustomize)
	fields["chart"] = func(_ string, node *yaml.Node) {
		if c, isOverride := readChart(r, node); isOverride {
			s.ChartOverride = c
		} else {
			s.Chart = c
		}
	}
	return fields
}

// readManifest reads one entry of `manifests`: a path or URL, or a mapping of `url` and `sha256`.
func (s *Sources) readManifest(r *yamltree.Reader, key string, item *yaml.Node) {
	m := Manifest{Word: yamltree.Word{Position: r.At(item)}}
	if item.Kind != yaml.MappingNode {
		m.Word = r.Word(key, item)
	} else if r.Mapping(key, item, yamltree.Fields{"url": r.TextTo(&m.Text), "sha256": sha256To(r, &m.SHA256)}); !download.IsURL(m.Text) {
		r.Errorf(item, "%s that is a mapping needs a `url`; a path stands alone", key)
		return
	}
	if m.Text != "" {
		s.Manifests = append(s.Manifests, m)
	}
}

// sha256To returns a field reader that stores a checksum in *to, in lower case and without a "sha256:" prefix.
func sha256To(r *yamltree.Reader, to *string) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) {
		if *to = strings.TrimPrefix(strings.ToLower(r.Text(key, node)), "sha256:"); !download.IsSum(*to) {
			r.Errorf(node, "%s must be 64 hexadecimal digits", key)
		}
	}
}

// readChart reads the value of `chart`. It never returns nil: a chart whose location is reported as wrong has only
// a position, and IsValid is false for it.
func readChart(r *yamltree.Reader, node *yaml.Node) (_ *Chart, isOverride bool) {
	c := &Chart{Position: r.At(node)}
	if node.Kind != yaml.MappingNode {
		r.Errorf(node, "chart must be %s", ChartForms)
		return c, false
	}
	r.Mapping("chart", node, yamltree.Fields{
		"path": r.WordTo(&c.Path), "repo": r.TextTo(&c.Repo), "name": r.TextTo(&c.Name), "version": r.TextTo(&c.Version),
		"sha256": sha256To(r, &c.SHA256), "plain_http": r.BoolTo(&c.PlainHTTP), "release": r.NameTo(&c.Release), "hooks_wait": r.BoolTo(&c.HooksWait),
	})
	// Layers merge a chart key by key, so the mapping has the position of a layer that may have added only a release.
	writerOf := func(keys ...string) *yaml.Node {
		for _, key := range keys {
			if value := yamltree.ValueOf(node, key); value != nil {
				if word := r.WordAt(value); word.Position.File != r.At(node).File || word.Note != "" {
					return value
				}
				break
			}
		}
		return node
	}
	c.Position = r.At(writerOf("path", "version", "name", "repo", "sha256"))
	c.Note = locationNote(r, node, c.Position.File)
	isOCI := strings.HasPrefix(c.Repo, "oci://")
	switch {
	case c.Path.Text != "" && c.Repo+c.Name+c.Version != "":
		r.Errorf(writerOf("repo", "name", "version"), "a chart with a path takes no repo, name or version")
	case c.Path.Text != "":
		return c, false
	case c.Repo+c.Name == "" && c.Version+c.SHA256+c.Release != "" && !c.PlainHTTP && !c.HooksWait:
		return c, true
	case c.Repo == "" || (c.Name == "" && !isOCI):
		r.Errorf(writerOf("repo", "name"), "chart must be %s", ChartForms)
	case !isOCI && !strings.HasPrefix(c.Repo, "https://") && !strings.HasPrefix(c.Repo, "http://"):
		r.Errorf(writerOf("repo"), "a chart's repo is its https:// or oci:// address; `helm repo list` shows it")
	default:
		return c, false
	}
	return &Chart{Position: c.Position}, false
}

// locationNote says where those keys of a chart's location came from that file does not spell out.
func locationNote(r *yamltree.Reader, chart *yaml.Node, file string) string {
	var notes []string
	for _, key := range []string{"path", "repo", "name", "version", "sha256"} {
		if value := yamltree.ValueOf(chart, key); value != nil {
			if word := r.WordAt(value); word.Note != "" {
				notes = append(notes, key+" "+word.Note)
			} else if word.Position.File != file {
				notes = append(notes, key+" from "+word.Position.String())
			}
		}
	}
	return strings.Join(notes, "; ")
}

// Place makes an error a problem with the chart's location, unless it already has a position.
func (c *Chart) Place(err error) error {
	return yamltree.Word{Position: c.Position, Note: c.Note}.Place(err)
}

// IsValid reports whether the chart can be loaded. If not, the reason has already been reported.
func (c *Chart) IsValid() bool { return c.Path.Text != "" || c.Repo != "" }

// valuesFilesTo returns a field reader that appends to *to each entry: a path, or a mapping of `path`, `key` and
// `optional`.
func valuesFilesTo(r *yamltree.Reader, to *[]ValuesFile) func(string, *yaml.Node) {
	return yamltree.Each(func(key string, item *yaml.Node) {
		file := ValuesFile{Word: yamltree.Word{Position: r.At(item)}}
		if item.Kind != yaml.MappingNode {
			file.Word = r.Word(key, item)
		} else if r.Mapping(key, item, yamltree.Fields{"path": r.TextTo(&file.Text), "key": r.TextTo(&file.Key), "optional": r.BoolTo(&file.Optional)}); file.Text == "" {
			r.Errorf(item, "%s needs a path", key)
		} else if file.Optional && download.IsURL(file.Text) {
			r.Errorf(item, "only a local file can be optional, since a server that denies access may also answer that a file is absent")
		}
		if file.Text != "" {
			*to = append(*to, file)
		}
	})
}
