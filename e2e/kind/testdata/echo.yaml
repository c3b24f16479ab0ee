# A server on each node that answers with the node's name and the caller's address.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: echo
spec:
  selector:
    matchLabels: {app: echo}
  template:
    metadata:
      labels: {app: echo}
    spec:
      containers:
        - name: echo
          image: registry.k8s.io/e2e-test-images/busybox:1.36.1-1
          command: [httpd, -f, -p, "0.0.0.0:8080", -h, /www]
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          # With no request it would get next to no CPU on a busy machine.
          resources: {requests: {cpu: 50m}}
          readinessProbe:
            tcpSocket: {port: 8080}
            periodSeconds: 2
            timeoutSeconds: 5
          volumeMounts:
            - {name: script, mountPath: /www/cgi-bin}
      volumes:
        - name: script
          configMap: {name: echo, defaultMode: 0755}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: echo
data:
  echo: |
    #!/bin/sh
    printf 'Content-Type: text/plain\r\n\r\n%s sees %s\n' "$NODE" "$REMOTE_ADDR"
---
apiVersion: v1
kind: Service
metadata:
  name: echo
spec:
  selector: {app: echo}
  ports:
    - port: 8080
---
# It names no class, and its Secret is left to cert-manager.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: echo
  annotations: {cert-manager.io/cluster-issuer: cluster-ca}
spec:
  tls:
    - {hosts: [echo.example.com], secretName: echo-tls}
  rules:
    - host: echo.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: echo, port: {number: 8080}}}
