---
# addon bare
apiVersion: v1
data:
  text: ${N}
kind: ConfigMap
metadata:
  name: bare
  namespace: default
---
# addon first
apiVersion: example.com/v1
kind: Thing
metadata:
  name: first
  namespace: default
spec:
  ${N}: a key
  again: ${N}
  default: x
  escaped: ${N} ${file:absent} $${N} $$ $N
  file: ${file:cluster.yml}
  list: '[1, 2]'
  nothing: null
  number: 5
  quoted: "3"
  typed: 3
  vars:
    "N": 4
  x-key: 3
  yaml: 'a: b'
---
# addon own
apiVersion: example.com/v1
kind: Thing
metadata:
  name: own
  namespace: default
spec:
  edits:
    target: a
  extends:
  - absent.yml
  from: traefik
  labels:
    empty: null
    kept: a
  unset: the default
  vars:
    "N": "3"
  vars_files: absent.yml
  x-option: 3
---
# addon second
apiVersion: v1
kind: Namespace
metadata:
  name: other
---
# addon second
apiVersion: example.com/v1
kind: Thing
metadata:
  name: second
  namespace: other
spec:
  ${N}: a key
  again: ${N}
  default: x
  escaped: ${N} ${file:absent} $${N} $$ $N
  file: ${file:cluster.yml}
  list: '[1, 2]'
  nothing: null
  number: 5
  quoted: "3"
  typed: 1.1
  vars:
    "N": 4
  x-key: 3
