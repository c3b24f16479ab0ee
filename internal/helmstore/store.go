// Package helmstore reads and writes the Secrets in which Helm keeps a release's revisions.
package helmstore

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"

	"example.com/bootstrap/internal/installer"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

const (
	secretType   = corev1.SecretType("helm.sh/release.v1")
	dataKey      = "release"
	fieldManager = "bootstrap-release"
)

// Store is where one release's revisions are. It needs the same verbs on Secrets as the record does, and so never sends a get.
type Store struct {
	Client *kube.Client
	installer.Release
}

// SecretOf identifies the Secret of a revision.
func (s Store) SecretOf(number int) manifest.ID {
	return manifest.NewID(manifest.Secret, s.Namespace, fmt.Sprintf("sh.helm.release.v1.%s.v%d", s.Name, number))
}

// Selector is the label selector of the release's Secrets.
func (s Store) Selector() string { return "owner=helm,name=" + s.Name }

func (s Store) secrets() typed.SecretInterface { return s.Client.Typed.CoreV1().Secrets(s.Namespace) }

// History reads the revisions' labels.
func (s Store) History(ctx context.Context) (History, error) {
	secrets, err := s.Client.Finder(manifest.Secret.WithVersion("v1"))(ctx)
	if err != nil {
		return nil, err
	}
	list, err := secrets.Metadata(s.Namespace).List(ctx, metav1.ListOptions{LabelSelector: s.Selector()})
	if err != nil {
		return nil, err
	}
	var history History
	for i := range list.Items {
		history = append(history, revisionOf(&list.Items[i]))
	}
	slices.SortFunc(history, func(a, b Revision) int { return a.Number - b.Number })
	return history, nil
}

// Read gives a revision's content, or nil if it is absent or damaged.
func (s Store) Read(ctx context.Context, number int) (*release.Release, error) {
	if number == 0 {
		return nil, nil
	}
	list, err := s.secrets().List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + s.SecretOf(number).Name})
	if err != nil || len(list.Items) == 0 {
		return nil, err
	}
	return decode(list.Items[0].Data[dataKey]), nil
}

// Create stores a new revision, whose number and status are those of content. It fails if the number is taken.
func (s Store) Create(ctx context.Context, r Revision, content *release.Release, dryRun []string) error {
	data, err := encode(content)
	if err != nil {
		return err
	}
	number := strconv.Itoa(content.Version)
	_, err = s.secrets().Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: s.SecretOf(content.Version).Name, Labels: labels.Merge(r.Labels, labels.Set{
			"owner": "helm", "name": s.Name, "version": number, "status": content.Info.Status.String(), "createdAt": strconv.FormatInt(time.Now().Unix(), 10),
			writtenAsLabel: number, writerLabel: r.Writer.Name, scopeLabel: r.Writer.StateNamespace, inputsLabel: r.Inputs, digestLabel: r.Digest,
		})},
		Type: secretType, Data: map[string][]byte{dataKey: data},
	}, metav1.CreateOptions{FieldManager: fieldManager, DryRun: dryRun})
	return err
}

// Supersede marks a revision as one that a later one has replaced.
func (s Store) Supersede(ctx context.Context, number int) error {
	content, err := s.Read(ctx, number)
	if err != nil {
		return err
	}
	change := corev1.Secret{ObjectMeta: metav1.ObjectMeta{Labels: labels.Set{
		"status": common.StatusSuperseded.String(), "modifiedAt": strconv.FormatInt(time.Now().Unix(), 10),
	}}}
	if content != nil {
		content.Info.Status = common.StatusSuperseded
		data, err := encode(content)
		if err != nil {
			return err
		}
		change.Data = map[string][]byte{dataKey: data}
	}
	patch, err := json.Marshal(change)
	if err == nil {
		_, err = kube.NilIfGone(s.secrets().Patch(ctx, s.SecretOf(number).Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}))
	}
	return err
}

// Delete removes a revision.
func (s Store) Delete(ctx context.Context, number int) error {
	if err := s.secrets().Delete(ctx, s.SecretOf(number).Name, metav1.DeleteOptions{}); !kube.IsObjectNotFound(err) {
		return err
	}
	return nil
}

// encode gives a release as Helm stores it: JSON, gzipped, in base64.
func encode(content *release.Release) ([]byte, error) {
	var compressed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestCompression) // The level is valid.
	if err := errors.Join(json.NewEncoder(writer).Encode(content), writer.Close()); err != nil {
		return nil, &kube.PermanentError{Message: err.Error()}
	}
	data := base64.StdEncoding.AppendEncode(nil, compressed.Bytes())
	if len(data) > corev1.MaxSecretSize {
		return nil, &kube.PermanentError{Message: fmt.Sprintf("it is too large: it takes %d KiB, and a Secret holds %d", len(data)/1024+1, corev1.MaxSecretSize/1024)}
	}
	return data, nil
}

func decode(data []byte) *release.Release {
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)))
	var content release.Release
	if err != nil || json.NewDecoder(reader).Decode(&content) != nil || content.Info == nil {
		return nil
	}
	return &content
}
