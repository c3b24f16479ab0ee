# Two servers that answer with their version. The test of rollbacks sets the variables.
name: rollback
addons:
  app:
    namespace: rollback
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector:
            matchLabels: {app: web}
          template:
            metadata:
              labels: {app: web}
            spec: &server
              terminationGracePeriodSeconds: 1 # As PID 1, httpd ignores SIGTERM.
              containers:
                - name: server
                  image: ${IMAGE:-registry.k8s.io/e2e-test-images/busybox:1.36.1-1}
                  command: [sh, -c, "echo ${VERSION:-v1} >/www/index.html && exec httpd -f -p 0.0.0.0:8080 -h /www"]
                  resources: {requests: {cpu: 50m}}
                  readinessProbe:
                    tcpSocket: {port: 8080}
                    periodSeconds: 1
                    timeoutSeconds: 5
                  volumeMounts:
                    - {name: www, mountPath: /www}
              volumes:
                - {name: www, emptyDir: {}}
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          selector: {app: web}
          ports: [{port: 8080}]
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db}
        spec:
          serviceName: db
          selector:
            matchLabels: {app: db}
          template:
            metadata:
              labels: {app: db}
            spec: *server
      - apiVersion: v1
        kind: Service
        metadata: {name: db}
        spec:
          selector: {app: db}
          ports: [{port: 8080}]
