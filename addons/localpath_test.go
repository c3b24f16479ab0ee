package addons_test

import (
	"reflect"
	"testing"
)

const provisioner = "Deployment/local-path-provisioner"

func TestLocalPathStorage(t *testing.T) {
	usual, every := render(t, defaults), everyOption(t)
	files := unpack(t, "", every.get(t, "ConfigMap/local-path-config", "data")).(map[string]any)

	t.Run("gives each node its folders", func(t *testing.T) {
		want := parse(t, `[{node: DEFAULT_PATH_FOR_NON_LISTED_NODES, paths: [/srv/volumes]},
  {node: big-node, paths: [/mnt/a, /mnt/b]}, {node: small-node, paths: []}]`)
		if got := at(files["config.json"], "nodePathMap"); !reflect.DeepEqual(got, want) {
			t.Errorf("the folders are %v, want %v", got, want)
		}
	})
	t.Run("pulls the helper's image as told", func(t *testing.T) {
		helper := files["helperPod.yaml"]
		if at(helper, "spec.containers.0.image") != "mirror.example.com/busybox:1.37.0" || at(helper, "spec.imagePullSecrets.0.name") != "mirror" {
			t.Errorf("the helper pod is %v", helper)
		}
	})
	t.Run("serves the class that it makes", func(t *testing.T) {
		every.want(t, "StorageClass/disk", "provisioner", "example.com/disk")
		every.want(t, "StorageClass/disk", "reclaimPolicy", "Retain")
		every.wantArgs(t, provisioner, "--provisioner-name=example.com/disk")
	})
	t.Run("is the default class unless told not to be", func(t *testing.T) {
		const isDefault = "storageclass.kubernetes.io/is-default-class"
		if a, b := usual["StorageClass/local-path"].GetAnnotations(), every["StorageClass/disk"].GetAnnotations(); a[isDefault] != "true" || b[isDefault] != "false" {
			t.Errorf("the annotations are %v by default, and %v when told", a, b)
		}
	})
	t.Run("restarts when its configuration changes", func(t *testing.T) {
		const checksum = "spec.template.metadata.annotations.checksum/config"
		for _, options := range []string{"path: /other", "helper_image: other"} {
			if usual.get(t, provisioner, checksum) == render(t, only("local-path-storage", options)).get(t, provisioner, checksum) {
				t.Errorf("the pod template is the same after %s", options)
			}
		}
	})
}
