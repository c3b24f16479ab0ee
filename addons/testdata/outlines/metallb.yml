# As much of the downloaded manifest's shape as the addon's patches lean on.
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller}
spec: {template: {spec: {containers: [{name: controller}]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: speaker}
spec: {template: {spec: {containers: [{name: speaker}]}}}
