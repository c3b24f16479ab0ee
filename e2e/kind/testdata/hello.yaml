# No controller retries a bare Pod that is sent before its ServiceAccount exists.
apiVersion: v1
kind: Pod
metadata:
  name: hello
spec:
  containers:
    - name: hello
      image: registry.k8s.io/e2e-test-images/busybox:1.36.1-1
      command:
        - sh
        - -c
        - echo "running in $(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace)"; exec sleep 86400
