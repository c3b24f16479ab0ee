package graph

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatAWorkloadUses(t *testing.T) {
	const whole = "volumes: [{name: v, configMap: {name: a}}], "
	const items = "volumes: [{name: v, secret: {secretName: a, items: [{key: j, path: etc/j}, {key: k, path: etcetera}]}}], "
	const key = "env: [{name: K, valueFrom: {configMapKeyRef: {name: a, key: k}}}]"
	for name, c := range map[string]struct{ pod, want string }{
		"a volume":                     {whole + "containers: [{volumeMounts: [{name: v}]}]", "ConfigMap a []"},
		"a volume that nobody mounts":  {whole, "ConfigMap a []"},
		"a subPath":                    {whole + "containers: [{volumeMounts: [{name: v, subPath: ./j}, {name: other}]}]", "ConfigMap a [j]"},
		"a subPath and the volume":     {whole + "containers: [{volumeMounts: [{name: v, subPath: j}, {name: v}]}]", "ConfigMap a []"},
		"the kubelet's folder":         {whole + "containers: [{volumeMounts: [{name: v, subPath: ..data/j}]}]", "ConfigMap a []"},
		"a subPathExpr":                {whole + "containers: [{volumeMounts: [{name: v, subPathExpr: $(X)}]}]", "ConfigMap a []"},
		"items":                        {items, "Secret a [j k]"},
		"a folder of items":            {items + "containers: [{volumeMounts: [{name: v, subPath: etc}]}]", "Secret a [j]"},
		"none of the items":            {items + "containers: [{volumeMounts: [{name: v, subPath: other}]}]", ""},
		"a projected volume":           {"volumes: [{name: v, projected: {sources: [{secret: {name: b}}, {configMap: {name: a, items: [{key: k, path: p}]}}]}}]", "ConfigMap a [k], Secret b []"},
		"envFrom of an init container": {"initContainers: [{envFrom: [{secretRef: {name: a}}, {configMapRef: {name: a}}]}]", "ConfigMap a [], Secret a []"},
		"a Secret's key":               {"containers: [{env: [{name: K, valueFrom: {secretKeyRef: {name: a, key: k}}}]}]", "Secret a [k]"},
		"keys add up":                  {whole + "containers: [{volumeMounts: [{name: v, subPath: z}], " + key + "}, {" + key + "}]", "ConfigMap a [k z]"},
		"a key and the whole":          {whole + "containers: [{" + key + "}]", "ConfigMap a []"},
		"what only the kubelet reads":  {"imagePullSecrets: [{name: a}], volumes: [{name: v, csi: {nodePublishSecretRef: {name: b}}}]", ""},
	} {
		t.Run(name, func(t *testing.T) {
			g, err := Build([]*Stack{stack(t, "app", workload("Deployment", "web", c.pod))}, Discovery{}, nil)
			if err != nil {
				t.Fatal(err)
			}
			var uses []string
			for _, use := range g.Nodes()[0].Uses() {
				uses = append(uses, fmt.Sprint(use.ID.Kind, " ", use.ID.Name, " ", use.Keys))
			}
			if got := strings.Join(uses, ", "); got != c.want {
				t.Errorf("it uses %q, want %q", got, c.want)
			}
		})
	}
}
