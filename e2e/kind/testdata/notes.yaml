# The claim binds only once its pod has a node, and the pod runs only once it is bound.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: notes
spec:
  storageClassName: local-path
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Mi}}
---
apiVersion: v1
kind: Pod
metadata:
  name: notes
spec:
  terminationGracePeriodSeconds: 1
  securityContext: {runAsUser: 1234}
  containers:
    - name: notes
      image: registry.k8s.io/e2e-test-images/busybox:1.36.1-1
      command: [sh, -ec, 'echo "written by $(id -u)" >/data/note; exec sleep 86400']
      volumeMounts:
        - {name: data, mountPath: /data}
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: notes}
