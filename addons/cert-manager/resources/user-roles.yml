# These extend Kubernetes' view, edit and admin roles to cert-manager's kinds.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cert-manager-view
  labels:
    app.kubernetes.io/instance: cert-manager
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [cert-manager.io], resources: [issuers, certificates, certificaterequests], verbs: [get, list, watch]}
  - {apiGroups: [acme.cert-manager.io], resources: [orders, challenges], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cert-manager-edit
  labels:
    app.kubernetes.io/instance: cert-manager
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [cert-manager.io]
    resources: [issuers, certificates, certificaterequests]
    verbs: [create, update, patch, delete, deletecollection]
  # A renewal by hand is a write to the status.
  - {apiGroups: [cert-manager.io], resources: [certificates/status], verbs: [update]}
  # Only the controller writes these, since they carry an issuer's solver settings.
  - {apiGroups: [acme.cert-manager.io], resources: [orders, challenges], verbs: [delete, deletecollection]}
