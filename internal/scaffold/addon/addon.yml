# An addon definition. Its name is this folder's; its objects are under resources/.
description: What NAME is for, in a line
version: 0.1.0
namespace: NAME

# A JSON Schema. In cluster.yml the options stand under the addon's name.
options:
  properties:
    greeting:
      description: What the ConfigMap says.
      type: string
      default: hello

# Printed after a run that changed the addon.
message: |
  Read its greeting with:
    kubectl -n {{ .Namespace }} get configmap {{ .Name }} -o yaml
