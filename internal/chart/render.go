package chart

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	"sigs.k8s.io/yaml"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
)

// Lookup answers a template's `lookup`: an object, a list for an empty name, or an empty mapping.
type Lookup func(apiVersion, kind, namespace, name string) (map[string]any, error)

// RenderOptions is what a chart's templates see besides the values.
type RenderOptions struct {
	Name, Namespace string
	IsInstall       bool
	KubeVersion     string
	APIVersions     []string      // GROUP/VERSION and GROUP/VERSION/KIND
	Lookup          Lookup        // nil when there is no cluster
	Later           bool          // see templating.Execution
	Timeout         time.Duration // for each execution of the templates; 0 means none
}

// Rendering is the output of a chart's templates.
type Rendering struct {
	Objects []*manifest.Object
	// IdleHooks are the test and rollback hooks, which are not among Objects. One that can't be parsed is left out.
	IdleHooks []*manifest.Object
	Notes     string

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
	c = c.withPlainFiles(ctx, release)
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

// Preview renders the templates once. That is enough to tell which objects there are, but not what they hold.
func (c *Configured) Preview(ctx context.Context, release RenderOptions) ([]*manifest.Object, error) {
	rendering, err := c.withPlainFiles(ctx, release).renderOnce(ctx, release)
	if err != nil {
		return nil, err
	}
	return rendering.Objects, nil
}

// renderOnce executes the templates and parses their output.
func (c *Configured) renderOnce(ctx context.Context, release RenderOptions) (*Rendering, error) {
	rendering, err := c.execute(ctx, release)
	if undecrypted := c.checkNoCiphertext(rendering); undecrypted != nil {
		return nil, errors.Join(undecrypted, err)
	}
	if err != nil {
		return nil, err
	}
	rendering.Notes = strings.TrimSpace(rendering.files[path.Join(c.enabled.Name(), "templates", notesFile)])
	objects, err := c.parse(rendering.files)
	for _, o := range objects {
		if o.IsIdleHook() {
			rendering.IdleHooks = append(rendering.IdleHooks, o)
		} else {
			rendering.Objects = append(rendering.Objects, o)
		}
	}
	return rendering, err
}

const (
	notesFile = "NOTES.txt"
	// renderedSuffix follows a template's name in the positions of its objects, as their lines are those of its output.
	renderedSuffix = " (rendered)"
)

// parse reads the objects in the output of execute.
func (c *Configured) parse(files map[string]string) ([]*manifest.Object, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return strings.HasSuffix(name, notesFile) })
	return manifest.ParseEach(names, func(name string) ([]*manifest.Object, error) {
		found, err := documents(c.displayName(name)+renderedSuffix, files[name])
		if err != nil {
			return nil, err
		}
		for i := range found {
			found[i].text = prepareHook(found[i], fmt.Sprint(name, i))
		}
		return parseAll(found, manifest.ChartTemplate)
	})
}

// displayName turns Helm's name for a file into a path that the user can open.
func (c *Chart) displayName(name string) string {
	if _, inside, _ := strings.Cut(name, "/"); !download.IsURL(c.dir) {
		return path.Join(c.dir, inside)
	}
	return name
}

// prepareHook returns a document ready to be parsed, or nil for a test or rollback hook that can't be.
// A hook with generateName gets a fixed name derived from place, its position in the chart, because the run after
// a killed one must be able to find the hook.
func prepareHook(d document, place string) []byte {
	document := d.text
	if !bytes.Contains(document, []byte(manifest.HookAnnotation)) {
		return document
	}
	value, _ := manifest.DecodeYAML(document) // manifest.Parse reports the error later.
	content, _ := value.(map[string]any)
	metadata := manifest.Map(content, "metadata")
	phases, isHook := manifest.Map(metadata, "annotations")[manifest.HookAnnotation].(string)
	if prefix := manifest.Text(metadata, "generateName"); isHook && prefix != "" && metadata["name"] == nil {
		delete(metadata, "generateName")
		metadata["name"] = prefix + download.Sum([]byte(place))[:5]
		document, _ = yaml.Marshal(content) // What was read from YAML can be written as YAML.
	}
	if isHook && manifest.AreIdle(manifest.HookPhases(phases)) {
		if objects, err := manifest.ParseFrom(d.start, document); err != nil || len(objects) != 1 || objects[0].GetAnnotations()[manifest.HookAnnotation] != phases {
			return nil
		}
	}
	return document
}
