# As much of the downloaded manifest's shape as the addon's patches lean on.
apiVersion: v1
kind: ConfigMap
metadata: {name: calico-config}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node}
spec: {template: {spec: {containers: [{name: calico-node, resources: {requests: {cpu: "1"}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: calico-kube-controllers}
spec:
  template:
    spec:
      nodeSelector: {a: b}
      tolerations: [{key: own, operator: Exists}]
      containers: [{name: calico-kube-controllers, image: unset}]
