package chart

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	helmvalues "helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"sigs.k8s.io/yaml"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
)

// Lookup answers a template's `lookup`: an object, a list for an empty name, or an empty mapping.
type Lookup func(apiVersion, kind, namespace, name string) (map[string]any, error)

// RenderOptions is what a chart's templates see besides its values.
type RenderOptions struct {
	Name, Namespace string
	IsInstall       bool
	KubeVersion     string
	APIVersions     []string // GROUP/VERSION and GROUP/VERSION/KIND
	Lookup          Lookup   // nil with no cluster
}

// Rendering is what a chart's templates give. Test hooks are left out.
type Rendering struct {
	Objects []*manifest.Object
	Notes   string

	chart   *Configured
	release RenderOptions
	files   map[string]string
}

// BuiltInAPIVersions are those that `helm template` assumes.
func BuiltInAPIVersions() []string { return slices.Clone(common.DefaultVersionSet) }

// Render renders the templates.
func (c *Configured) Render(ctx context.Context, release RenderOptions) (*Rendering, error) {
	noting := release
	var missed []string
	if release.Lookup != nil {
		noting.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			live, err := release.Lookup(apiVersion, kind, namespace, name)
			if len(live) == 0 && kind == manifest.Secret.Kind {
				missed = append(missed, name)
			}
			return live, err
		}
	}
	first, err := c.renderOnce(ctx, noting)
	if err != nil {
		return nil, err
	}
	first.release = release
	isOwn := func(name string) bool { return first.own("v1", manifest.Secret.Kind, name) != nil }
	if slices.ContainsFunc(missed, isOwn) && c.mentions(chancy) {
		return first.settled(ctx), nil
	}
	return first, nil
}

func (c *Configured) renderOnce(ctx context.Context, release RenderOptions) (*Rendering, error) {
	files, err := c.execute(ctx, release)
	if err != nil {
		return nil, err
	}
	rendering := &Rendering{Notes: strings.TrimSpace(files[path.Join(c.enabled.Name(), "templates", notesFile)]), chart: c, release: release, files: files}
	rendering.Objects, err = c.parse(files)
	return rendering, err
}

const notesFile = "NOTES.txt"

func (c *Configured) execute(ctx context.Context, release RenderOptions) (map[string]string, error) {
	version, err := common.ParseKubeVersion(release.KubeVersion)
	if err != nil {
		return nil, err
	}
	if wanted := c.enabled.Metadata.KubeVersion; wanted != "" && !helmchart.IsCompatibleRange(wanted, version.String()) {
		return nil, fmt.Errorf("chart %s needs Kubernetes %s, not %s", c.enabled.Name(), wanted, release.KubeVersion)
	}
	capabilities := &common.Capabilities{KubeVersion: *version, APIVersions: release.APIVersions, HelmVersion: common.DefaultCapabilities.HelmVersion}
	// The revision stays 1, or a chart that prints it would change on every run.
	options := common.ReleaseOptions{Name: release.Name, Namespace: release.Namespace, Revision: 1, IsInstall: release.IsInstall, IsUpgrade: !release.IsInstall}
	values, err := helmvalues.ToRenderValuesWithSchemaValidation(c.enabled, c.values, options, capabilities, true)
	if err != nil {
		return nil, err
	}
	renderer := engine.Engine{CustomTemplateFuncs: template.FuncMap{}}
	if release.Lookup != nil {
		renderer.CustomTemplateFuncs["lookup"] = release.Lookup
	}
	files, err := renderer.RenderWithContext(ctx, c.enabled, values)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", c.enabled.Name(), err)
	}
	return files, nil
}

func (c *Configured) parse(files map[string]string) ([]*manifest.Object, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return strings.HasSuffix(name, notesFile) })
	return manifest.ParseEach(names, func(name string) ([]*manifest.Object, error) {
		var kept [][]byte
		for i, document := range documents(files[name]) {
			kept = append(kept, prepareHook(document, fmt.Sprint(name, i)))
		}
		return parseAll(c.shown(name)+" (rendered)", kept, manifest.ChartTemplate)
	})
}

// shown turns Helm's name for a file into one that the user can open.
func (c *Chart) shown(name string) string {
	if _, inside, _ := strings.Cut(name, "/"); !download.IsURL(c.dir) {
		return path.Join(c.dir, inside)
	}
	return name
}

func parseAll(file string, documents [][]byte, origin manifest.Origin) ([]*manifest.Object, error) {
	return manifest.ParseEach(documents, func(document []byte) ([]*manifest.Object, error) {
		objects, err := manifest.Parse(file, document)
		for _, o := range objects {
			o.Origin = origin
		}
		return objects, err
	})
}

// prepareHook gives nil for a hook that never runs here. One with generateName gets a
// name from its place, as a run that was killed must be able to find it.
func prepareHook(document []byte, place string) []byte {
	if !bytes.Contains(document, []byte(manifest.HookAnnotation)) {
		return document
	}
	value, _ := manifest.DecodeYAML(document) // Parse reports the error.
	content, _ := value.(map[string]any)
	metadata := manifest.Map(content, "metadata")
	phases, isHook := manifest.Map(metadata, "annotations")[manifest.HookAnnotation].(string)
	switch prefix := manifest.Text(metadata, "generateName"); {
	case isHook && len(manifest.HookPhases(phases)) == 0:
		return nil
	case isHook && prefix != "" && metadata["name"] == nil:
		delete(metadata, "generateName")
		metadata["name"] = prefix + download.Sum([]byte(place))[:5]
		document, _ = yaml.Marshal(content) // It was read from YAML.
	}
	return document
}
