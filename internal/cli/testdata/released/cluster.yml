# A config of the first release, with what layers and variables could have given another meaning.
# rendered.yml is what that release printed for it.
context:
hosts: [{address: "${UNSET}"}]
addon_paths: addons
addons:
  own:
    edits: {target: a}
    vars: {N: "${N}"}
    from: traefik
    extends: [absent.yml]
    vars_files: absent.yml
    x-option: ${N}
    unset: null
    labels: {kept: a, empty: null}
  first: &shared
    namespace: null
    objects:
      - apiVersion: example.com/v1
        kind: Thing
        metadata: {name: first}
        spec: &spec
          nothing: null
          default: ${file:-x}
          number: ${UNSET:-5}
          escaped: $${N} $${file:absent} $$${N} $$ $N
          quoted: "${N}"
          typed: ${N}
          yaml: ${YAML}
          list: ${LIST}
          again: ${AGAIN}
          file: ${FILE}
          ${N}: a key
          x-key: ${N}
          vars: {N: 4}
  second:
    <<: *shared
    namespace: other
    objects: {apiVersion: example.com/v1, kind: Thing, metadata: {name: second}, spec: {<<: *spec, typed: 1.10}}
    patches: {target: {kind: Thing}, patch: {spec: {yaml: null}}}
  bare:
  disabled: {enabled: no, manifests: absent}
