{apiVersion: v1, kind: ConfigMap, metadata: {name: bare}, data: {text: "${N}"}}
