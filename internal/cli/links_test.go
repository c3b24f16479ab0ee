package cli

import (
	"path/filepath"
	"testing"
)

func TestLayersMayNameOneAddonFolderInTwoWays(t *testing.T) {
	inFolder(t, map[string]string{
		"base/c.yml":                "addon_paths: addons\naddons: {own: {}}",
		"base/addons/own/addon.yml": "manifests: ../../a.yml",
		"base/a.yml":                configMap("a"),
		"l.yml":                     "addon_paths: base/addons",
	})
	base, err := filepath.Abs("base/c.yml")
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "validate -c "+base+" -c l.yml", 0)
}
