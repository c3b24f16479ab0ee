# What a set-up script does after kubeadm. kube-proxy's metrics then listen on the node's address.
name: edits
addons:
  nodes:
    enabled: ${EDITS:-true}
    edits:
      - target: {kind: Node, labelSelector: "!node-role.kubernetes.io/control-plane"}
        patch: {metadata: {labels: {node-role.kubernetes.io/worker: ""}}}
      - target: {kind: ConfigMap, namespace: kube-system, name: kube-proxy}
        in: config.conf
        patch: {metricsBindAddress: "0.0.0.0:10249", ipvs: {strictARP: true}}
        restart: [{kind: DaemonSet, namespace: kube-system, name: kube-proxy}]
