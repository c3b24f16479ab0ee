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

	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/sops"
	"example.com/bootstrap/internal/source"
)

// encryptedFile is a file that sops has encrypted, and that a template may read through .Files. Its error counts only
// if one does, because a chart's folder often holds the secret values of environments whose keys this user lacks.
type encryptedFile struct {
	plain []byte
	err   error
}

// decrypt puts plain text in place of the values, templates and CRDs that sops has encrypted, and notes the
// plain text of any other such file in c.encrypted.
func (c *Chart) decrypt(files source.Files) error {
	parts := withSubcharts(c.loaded)
	var problems []error
	for _, part := range parts {
		nameOf := func(file *common.File) string { return c.displayName(path.Join(part.ChartFullPath(), file.Name)) }
		decrypted := func(file *common.File) *common.File {
			plain, err := files.Decrypt(nameOf(file), file.Data)
			if problems = append(problems, err); plain.Stored == nil {
				return file
			}
			return &common.File{Name: file.Name, ModTime: file.ModTime, Data: plain.Data}
		}
		for _, file := range part.Raw {
			if file.Name != "values.yaml" {
				continue
			}
			if plain := decrypted(file); plain != file {
				var err error
				part.Values, err = parseValues(nameOf(file), plain.Data)
				problems = append(problems, err)
			}
		}
		for i, file := range part.Templates {
			if !strings.HasPrefix(path.Base(file.Name), "_") { // A helper may define the text of an encrypted file.
				part.Templates[i] = decrypted(file)
			}
		}
		for i, file := range part.Files {
			switch {
			case strings.HasPrefix(file.Name, "crds/"):
				part.Files[i] = decrypted(file)
			case sops.HasCiphertext(file.Data) && slices.ContainsFunc(parts, mayReadFiles):
				if plain, err := files.Decrypt(nameOf(file), file.Data); err != nil || plain.Stored != nil {
					c.encrypted[file] = encryptedFile{plain.Data, err}
				}
			}
		}
	}
	return errors.Join(problems...)
}

// mayReadFiles reports whether a chart's templates mention .Files, or evaluate text from elsewhere, which could.
func mayReadFiles(c *helm.Chart) bool {
	return slices.ContainsFunc(c.Templates, func(file *common.File) bool {
		return bytes.Contains(file.Data, []byte("Files")) || bytes.Contains(file.Data, []byte("tpl "))
	})
}

// withPlainFiles returns the chart with plain text in its encrypted files. A file stays encrypted if the templates
// copy it, with its metadata, into an object that is no Secret, since it is then meant for a program in the cluster.
func (c *Configured) withPlainFiles(ctx context.Context, release RenderOptions) *Configured {
	if len(c.encrypted) == 0 {
		return c
	}
	var readable strings.Builder
	if trial, err := c.renderOnce(ctx, release); err == nil { // Templates that need the plain text may well fail.
		for _, o := range trial.Objects {
			if o.GroupKind() != manifest.Secret {
				fmt.Fprintln(&readable, o.Object)
			}
		}
	}
	plain := *c
	plain.enabled, plain.instrumented = clone(c.enabled), clone(c.instrumented)
	for _, part := range slices.Concat(withSubcharts(plain.enabled), withSubcharts(plain.instrumented)) {
		part.Files = slices.Clone(part.Files)
		for i, file := range part.Files {
			switch encrypted, found := c.encrypted[file]; {
			case !found || holdsAny(readable.String(), sops.MAC(file.Data)):
			case encrypted.err == nil:
				part.Files[i] = &common.File{Name: file.Name, ModTime: file.ModTime, Data: encrypted.plain}
			case !slices.Contains(plain.undecrypted, file):
				plain.undecrypted = append(plain.undecrypted, file)
			}
		}
	}
	return &plain
}

// CheckEncrypted fails if the templates read a file that could not be decrypted. It tells that before there is a
// cluster, from a trial rendering. Render has the last word, as templates may fail or differ without a cluster.
func (c *Configured) CheckEncrypted(ctx context.Context, release RenderOptions) error {
	if c = c.withPlainFiles(ctx, release); len(c.undecrypted) > 0 {
		if trial, err := c.execute(ctx, release); err == nil {
			return c.checkNoCiphertext(trial)
		}
	}
	return nil
}

// checkNoCiphertext returns the errors of those files that could not be decrypted, and whose ciphertext is in the
// templates' output. For a failed rendering, which is nil, it returns them all, since any may be the cause.
func (c *Configured) checkNoCiphertext(rendering *Rendering) error {
	var problems []error
	for _, file := range c.undecrypted {
		if rendering == nil || holdsAny(strings.Join(slices.Collect(maps.Values(rendering.files)), "\n"), sops.Ciphertexts(file.Data)...) {
			problems = append(problems, c.encrypted[file].err)
		}
	}
	return errors.Join(problems...)
}

// holdsAny reports whether a text holds one of the values, even in base64 or with escapes, as a redactor would find it.
func holdsAny(text string, values ...string) bool {
	var finder redact.Redactor
	finder.Learn(values...)
	return finder.Text(text) != text
}
