# kind applies this file to every cluster. The tests bring their own class, so
# this one has no provisioner.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: standard
provisioner: kubernetes.io/no-provisioner
