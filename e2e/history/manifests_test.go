package history

import (
	"encoding/json"
	"strings"
)

// fields is part of an unstructured object.
type fields = map[string]any

const keepAnnotation = "helm.sh/resource-policy"

func toJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func manifest(kind, name string, body fields) fields {
	body["apiVersion"], body["kind"], body["metadata"] = kinds[kind].GroupVersion().String(), kind, fields{"name": name}
	return body
}

func idIn(namespace string, manifest fields) id {
	kind := manifest["kind"].(string)
	if isClusterScoped(kind) {
		namespace = ""
	}
	return id{kind, namespace, manifest["metadata"].(fields)["name"].(string)}
}

// setIf leaves out what is empty, as a person would.
func setIf(present bool, in fields, key string, value any) {
	if present {
		in[key] = value
	}
}

// manifests gives the object, and then those that it brings with it. password is its value, or the variable that stands for it.
func (o *object) manifests(password string) []fields {
	body := fields{}
	all := []fields{manifest(o.Kind, o.Name, body)}
	setIf(len(o.Labels) > 0, body["metadata"].(fields), "labels", o.Labels)
	setIf(o.Keep != "", body["metadata"].(fields), "annotations", fields{keepAnnotation: o.Keep})
	switch o.Kind {
	case "ConfigMap":
		setIf(len(o.Data) > 0, body, "data", o.Data)
	case "Secret":
		data := anyValues(o.Data)
		setIf(o.Password != "", data, "password", password)
		setIf(len(data) > 0, body, "stringData", data)
	case "Widget":
		spec := anyValues(o.Data)
		spec["storage"] = string(o.Storage)
		body["spec"] = spec
	case "Service":
		body["spec"] = fields{"ports": portList(o.Ports, "port")}
	case "PersistentVolumeClaim":
		body["spec"] = claimSpec()
	case "CustomResourceDefinition":
		_, group, _ := strings.Cut(o.Name, ".")
		body["spec"] = definitionSpec(group, "Gadget")
	case "Deployment", "StatefulSet":
		body["spec"] = o.workloadSpec()
	}
	if o.Mirrored {
		all = append(all, manifest("ConfigMap", o.Name+"-url", fields{"data": fields{"url": "postgres://app:" + password + "@db"}}))
	}
	if o.ServiceAccount {
		all = append(all, manifest("ServiceAccount", o.Name, fields{}))
	}
	if o.Autoscaled {
		target := fields{"apiVersion": "apps/v1", "kind": o.Kind, "name": o.Name}
		all = append(all, manifest("HorizontalPodAutoscaler", o.Name, fields{"spec": fields{"maxReplicas": 9, "scaleTargetRef": target}}))
	}
	return all
}

func (o *object) workloadSpec() fields {
	var containers []fields
	for _, c := range o.Containers {
		var env []fields
		for _, v := range c.Env {
			env = append(env, fields{"name": v.Name, "value": v.Value})
		}
		entry := fields{"name": c.Name, "image": c.Image}
		setIf(len(env) > 0, entry, "env", env)
		setIf(len(c.Ports) > 0, entry, "ports", portList(c.Ports, "containerPort"))
		setIf(c.Probe != "", entry, "readinessProbe", fields{c.Probe: fields{"port": 8080}})
		containers = append(containers, entry)
	}
	// No scheduler takes these pods, so they cost little, and go at once when they are deleted.
	pod := fields{"containers": containers, "schedulerName": "nobody"}
	setIf(o.ServiceAccount, pod, "serviceAccountName", o.Name)
	for _, u := range o.Uses {
		u.addTo(pod, containers[0])
	}
	labels := fields{"app": o.Name}
	spec := fields{"selector": fields{"matchLabels": labels}, "template": fields{"metadata": fields{"labels": labels}, "spec": pod}}
	setIf(o.Replicas != nil, spec, "replicas", o.Replicas)
	setIf(o.Strategy != "", spec, "strategy", fields{"type": o.Strategy})
	if o.Kind == "StatefulSet" {
		spec["serviceName"] = o.ServiceName
		spec["persistentVolumeClaimRetentionPolicy"] = fields{"whenDeleted": "Delete"}
		spec["volumeClaimTemplates"] = []fields{{"metadata": fields{"name": "data"}, "spec": claimSpec()}}
	}
	return spec
}

func anyValues(data map[string]string) fields {
	copied := fields{}
	for key, value := range data {
		copied[key] = value
	}
	return copied
}

func portList(ports []port, key string) (list []fields) {
	for _, p := range ports {
		list = append(list, fields{"name": p.Name, key: p.Number})
	}
	return list
}

func claimSpec() fields {
	return fields{"accessModes": []string{"ReadWriteOnce"}, "resources": fields{"requests": fields{"storage": "1Gi"}}}
}

func definitionSpec(group, kind string) fields {
	schema := fields{"type": "object", "properties": fields{"spec": fields{"type": "object", "additionalProperties": fields{"type": "string"}}}}
	return fields{
		"group": group, "scope": "Namespaced", "names": fields{"kind": kind, "plural": strings.ToLower(kind) + "s"},
		"versions": []fields{{"name": "v1", "served": true, "storage": true, "schema": fields{"openAPIV3Schema": schema}}},
	}
}
