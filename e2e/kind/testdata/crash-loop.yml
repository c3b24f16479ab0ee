# The container works its last words out, so only its log can hold them.
name: crash-loop
addons:
  app:
    namespace: crash-loop
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: app}
        spec:
          selector:
            matchLabels: {app: app}
          template:
            metadata:
              labels: {app: app}
            spec:
              containers:
                - name: app
                  image: registry.k8s.io/e2e-test-images/busybox:1.36.1-1
                  command: [sh, -c, "printf 'no database at port %d\\n' 0x1538; exit 3"]
                  # Without a probe, it would count as ready for the moment that it runs.
                  readinessProbe:
                    tcpSocket: {port: 8080}
