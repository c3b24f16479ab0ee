package addons_test

import (
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/bootstrap/addons"
)

// A new addon.yml often starts as a copy of an old one.
func TestOnlyTheFirstBuiltInsReserveTheirNames(t *testing.T) {
	first := []string{"calico", "cert-manager", "flannel", "local-path-storage", "metallb", "metrics-server", "prometheus", "traefik"}
	folders, err := fs.ReadDir(addons.FS, ".")
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		if got, want := definition(t, folder.Name())["reserves_name"] == true, slices.Contains(first, folder.Name()); got != want {
			t.Errorf("%s: reserves_name is %t; any other value than %t changes the meaning of existing configs", folder.Name(), got, want)
		}
	}
}

// renderOnly renders one addon of a config, since instances have objects of the same kind and name.
func renderOnly(t *testing.T, config, addon string) stack {
	t.Helper()
	return render(t, config, "--only", addon)
}

func TestTwoTraefiksServeOnlyTheirOwnClasses(t *testing.T) {
	const config = "addons: {traefik: {}, traefik-internal: {from: traefik, namespace: internal}}"
	first, second := renderOnly(t, config, "traefik"), renderOnly(t, config, "traefik-internal")
	first.wantArgs(t, traefik, "--providers.kubernetesingress.ingressclass=traefik")
	second.wantArgs(t, traefik, "--providers.kubernetesingress.ingressendpoint.publishedservice=internal/traefik", "--providers.kubernetesingress.ingressclass=traefik-internal")
	second.want(t, "IngressClass/traefik-internal", "metadata.annotations", `{ingressclass.kubernetes.io/is-default-class: "false"}`)
	second.want(t, "ClusterRoleBinding/traefik-internal", "roleRef.name", "traefik-internal")
	second.want(t, "ClusterRoleBinding/traefik-internal", "subjects", "[{kind: ServiceAccount, name: traefik, namespace: internal}]")
	for id, alone := range render(t, only("traefik", "")) {
		if id != traefik && !reflect.DeepEqual(alone, first[id]) {
			t.Errorf("a second instance changes %s of the first", id)
		}
	}
	render(t, "addons: {view: {from: traefik}}").wantNone(t, "ClusterRole/view")
}

func TestTwoLocalPathProvisionersServeOnlyTheirOwnClasses(t *testing.T) {
	const config = "addons: {local-path-storage: {}, ssd: {from: local-path-storage, namespace: ssd, path: /mnt/ssd}}"
	second := renderOnly(t, config, "ssd")
	second.want(t, "StorageClass/ssd", "provisioner", "local-path.rancher.io/ssd")
	second.want(t, "StorageClass/ssd", "metadata.annotations", `{storageclass.kubernetes.io/is-default-class: "false", defaultVolumeType: local}`)
	second.wantArgs(t, provisioner, "--provisioner-name=local-path.rancher.io/ssd")
	second.want(t, "ClusterRoleBinding/local-path-provisioner-ssd", "roleRef.name", "local-path-provisioner-ssd")
	second.want(t, "RoleBinding/local-path-provisioner", "roleRef.name", "local-path-provisioner")
	if !reflect.DeepEqual(renderOnly(t, config, "local-path-storage"), render(t, only("local-path-storage", ""))) {
		t.Error("a second instance changes the first")
	}
}

func TestCollisionOfBuiltInInstancesIsExplained(t *testing.T) {
	for _, c := range []struct{ addon, keys, want string }{
		{"traefik", "", "Deployment traefik/traefik; to part them, change `namespace`"},
		{"traefik", "namespace: b, ingress_class: {name: traefik}", "IngressClass traefik; to part them, change `ingress_class.name`"},
		{"traefik", "namespace: b, ingress_class: {default: true}", "IngressClass b as a second default; to part them, change `ingress_class.default`"},
		{"local-path-storage", "namespace: b, storage_class: {default: true}", "change `storage_class.default`"},
		{"metrics-server", "namespace: b", "no option parts them"},
	} {
		_, stderr, status := run(t, "addons: {"+c.addon+": {}, b: {from: "+c.addon+", "+c.keys+"}}")
		if status != 2 || !strings.Contains(stderr, c.want) {
			t.Errorf("%s with %q exits with %d, want 2 and %q:\n%s", c.addon, c.keys, status, c.want, stderr)
		}
	}
}
