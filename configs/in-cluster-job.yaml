# Runs `bootstrap up` inside the cluster, a bare one with no CNI too. Build the image from
# the Dockerfile, put it where the nodes find it, and name it below. Then:
#
#   kubectl apply -f configs/in-cluster-job.yaml
#   kubectl -n kube-system logs -f job/bootstrap
#
# A Job runs once. To run it again, delete it and apply this file again.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: bootstrap
  namespace: kube-system
---
# Addons bring ClusterRoles, and only a holder of their rights may grant them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bootstrap
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    name: bootstrap
    namespace: kube-system
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: bootstrap
  namespace: kube-system
data:
  cluster.yml: |
    network:
      provider: flannel # leave out where the cluster has a CNI
    addons:
      cert-manager:
        tolerate_control_plane: true # there may be no worker yet
        self_signed_ca: {enabled: true}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: bootstrap
  namespace: kube-system
spec:
  backoffLimit: 3
  podFailurePolicy:
    rules:
      - action: FailJob # A mistake in the config is the same on every try.
        onExitCodes: {operator: In, values: [2]}
  template:
    spec:
      serviceAccountName: bootstrap
      restartPolicy: Never
      # Until the CNI runs there is no pod network and no cluster DNS, and every node is tainted.
      hostNetwork: true
      dnsPolicy: Default
      tolerations:
        - operator: Exists
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: bootstrap
          image: bootstrap:latest
          imagePullPolicy: IfNotPresent
          args: [up, --config, /config/cluster.yml]
          # With no kube-proxy the API server's Service leads nowhere. Name the server itself:
          # env:
          #   - {name: KUBERNETES_SERVICE_HOST, value: 192.0.2.10}
          #   - {name: KUBERNETES_SERVICE_PORT, value: "6443"}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: home, mountPath: /home/bootstrap} # for the cache of charts and URLs
      volumes:
        - name: config
          configMap: {name: bootstrap}
        - name: home
          emptyDir: {}
