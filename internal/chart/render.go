package chart

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helmvalues "helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"sigs.k8s.io/yaml"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/templating"
)

// Lookup answers a template's `lookup`: an object, a list for an empty name, or an empty mapping.
type Lookup func(apiVersion, kind, namespace, name string) (map[string]any, error)

// RenderOptions is what a chart's templates see besides the values.
type RenderOptions struct {
	Name, Namespace string
	IsInstall       bool
	KubeVersion     string
	APIVersions     []string // GROUP/VERSION and GROUP/VERSION/KIND
	Lookup          Lookup   // nil when there is no cluster
	Later           bool     // see templating.Execution
}

// Rendering is the output of a chart's templates. Test hooks are left out.
type Rendering struct {
	Objects []*manifest.Object
	Notes   string

	chart      *Configured
	release    RenderOptions
	files      map[string]string // each template's output, by Helm's name for the template
	drewRandom bool
}

// BuiltInAPIVersions returns the API versions that `helm template` assumes.
func BuiltInAPIVersions() []string { return slices.Clone(common.DefaultVersionSet) }

// Render renders the templates. A chart with Secrets that draws random values or looks Secrets up is rendered more
// than once; renderWithOwnSecrets and markGenerated say why.
func (c *Configured) Render(ctx context.Context, release RenderOptions) (*Rendering, error) {
	recording, found := release, map[lookupCall]bool{}
	if release.Lookup != nil {
		recording.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			live, err := release.Lookup(apiVersion, kind, namespace, name)
			found[lookupCall{apiVersion, kind, namespace, name}] = len(live) > 0
			return live, err
		}
	}
	rendering, err := c.renderOnce(ctx, recording)
	if err != nil {
		return nil, err
	}
	rendering.release = release
	if rendering.drewRandom && rendering.missedOwnSecret(found) {
		rendering = rendering.renderWithOwnSecrets(ctx)
	}
	rendering.markGenerated(ctx, found)
	return rendering, nil
}

// renderOnce executes the templates and parses their output.
func (c *Configured) renderOnce(ctx context.Context, release RenderOptions) (*Rendering, error) {
	rendering, err := c.execute(ctx, release)
	if err != nil {
		return nil, err
	}
	rendering.Notes = strings.TrimSpace(rendering.files[path.Join(c.enabled.Name(), "templates", notesFile)])
	rendering.Objects, err = c.parse(rendering.files)
	return rendering, err
}

const notesFile = "NOTES.txt"

// execute runs Helm's engine, and leaves its output unparsed.
func (c *Configured) execute(ctx context.Context, release RenderOptions) (*Rendering, error) {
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
	values, err := helmvalues.ToRenderValuesWithSchemaValidation(c.defaults, c.values, options, capabilities, true)
	if err != nil {
		return nil, err
	}
	execution := &templating.Execution{Later: release.Later}
	renderer := engine.Engine{CustomTemplateFuncs: execution.Funcs()}
	if release.Lookup != nil {
		renderer.CustomTemplateFuncs["lookup"] = release.Lookup
	}
	files, err := renderer.RenderWithContext(ctx, c.enabled, values)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", c.enabled.Name(), err)
	}
	return &Rendering{chart: c, release: release, files: files, drewRandom: execution.DrewRandom()}, nil
}

// parse reads the objects in the output of execute.
func (c *Configured) parse(files map[string]string) ([]*manifest.Object, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return strings.HasSuffix(name, notesFile) })
	return manifest.ParseEach(names, func(name string) ([]*manifest.Object, error) {
		var kept [][]byte
		for i, document := range documents(files[name]) {
			kept = append(kept, prepareHook(document, fmt.Sprint(name, i)))
		}
		return parseAll(c.displayName(name)+" (rendered)", kept, manifest.ChartTemplate)
	})
}

// displayName turns Helm's name for a file into a path that the user can open.
func (c *Chart) displayName(name string) string {
	if _, inside, _ := strings.Cut(name, "/"); !download.IsURL(c.dir) {
		return path.Join(c.dir, inside)
	}
	return name
}

// parseAll parses the documents of one file, and marks their objects with origin.
func parseAll(file string, documents [][]byte, origin manifest.Origin) ([]*manifest.Object, error) {
	return manifest.ParseEach(documents, func(document []byte) ([]*manifest.Object, error) {
		objects, err := manifest.Parse(file, document)
		for _, o := range objects {
			o.Origin = origin
		}
		return objects, err
	})
}

// prepareHook returns a document ready to be parsed, or nil for a hook that this tool never runs, such as a test.
// A hook with generateName gets a fixed name derived from place, its position in the chart, because the run after
// a killed one must be able to find the hook.
func prepareHook(document []byte, place string) []byte {
	if !bytes.Contains(document, []byte(manifest.HookAnnotation)) {
		return document
	}
	value, _ := manifest.DecodeYAML(document) // manifest.Parse reports the error later.
	content, _ := value.(map[string]any)
	metadata := manifest.Map(content, "metadata")
	phases, isHook := manifest.Map(metadata, "annotations")[manifest.HookAnnotation].(string)
	switch prefix := manifest.Text(metadata, "generateName"); {
	case isHook && len(manifest.HookPhases(phases)) == 0:
		return nil
	case isHook && prefix != "" && metadata["name"] == nil:
		delete(metadata, "generateName")
		metadata["name"] = prefix + download.Sum([]byte(place))[:5]
		document, _ = yaml.Marshal(content) // What was read from YAML can be written as YAML.
	}
	return document
}
