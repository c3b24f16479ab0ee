# cluster.yml, less the built-in addons' options. It is written as an addon's options are:
# properties close a mapping, and docgen adds what else the parser takes, such as variables.
title: cluster.yml
description: The addons that bootstrap installs in a cluster.
type: object
patternProperties:
  '^x-': {description: Free for anchors. It is not read.}
additionalProperties: false
properties:
  extends:
    description: Layers beneath this file. A later one wins.
    $ref: '#/$defs/words'
  vars:
    description: 'Variables, used as ${name}. They win over vars_files and the environment, and --var wins over them.'
    type: object
    propertyNames: {pattern: '^[A-Za-z_][A-Za-z0-9_]*$'}
  vars_files:
    description: Files of variables, as YAML, JSON or dotenv, which sops may have encrypted. A later one wins.
    type: array
    lone: true
    items:
      type: [string, object]
      required: [path]
      properties:
        path: {type: string, description: The file.}
        optional: {type: boolean, default: false, description: The file need not exist.}
        name: {type: string, pattern: '^[A-Za-z_][A-Za-z0-9_]*$', description: 'The one variable that the whole file becomes, used as ${name.key}.'}
  name:
    description: Two names in one cluster never touch each other's objects.
    $ref: '#/$defs/name'
    default: default
  context:
    description: Use this kubeconfig context, whichever is current. --context wins.
    type: string
  cluster_id:
    description: The UID of the namespace kube-system. Any other cluster is refused.
    type: string
    minLength: 1
  clusters:
    description: The clusters of a fleet. Each entry is one more layer, and needs a context or a kubeconfig.
    type: object
    propertyNames: {pattern: '^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$'}
  state_namespace:
    description: Where the record and the Lease live.
    $ref: '#/$defs/name'
    default: kube-system
  image_repository:
    description: Replaces the registry host of every addon's images.
    type: string
  strict_readiness:
    description: Wait for custom objects and load balancers too, and fail if they don't get ready.
    type: boolean
    default: false
  history:
    description: How many revisions of each addon to keep for a rollback. 0 keeps none.
    type: integer
    minimum: 0
    maximum: 100
    default: 10
  helm_releases:
    description: Make each chart a real Helm release too.
    type: boolean
    default: false
  network:
    description: The pod network.
    type: object
    properties:
      provider:
        description: Names the addon that is the CNI, and enables it. Leave it out where the cluster has one.
        $ref: '#/$defs/name'
        examples: [flannel, calico]
      pod_network_cidr:
        description: One range, or an IPv4 and an IPv6 range with a comma. Unset, it is read from the cluster.
        type: string
        examples: [10.244.0.0/16]
  addon_paths:
    description: Folders that hold addon folders.
    $ref: '#/$defs/words'
  addons:
    description: The addons, by name.
    type: object
    propertyNames: {pattern: &name '^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$'}

$defs:
  name: {type: string, pattern: *name}
  # docgen adds the top-level keys, as an entry of clusters is a layer.
  cluster:
    type: object
    properties:
      kubeconfig: {type: string, minLength: 1, description: The cluster's kubeconfig file.}
      wave: {type: integer, minimum: 0, default: 1, description: Lower waves go first.}
      labels: {type: object, description: For --cluster-selector.}
  sha256: {type: string, pattern: '^(sha256:)?[0-9a-fA-F]{64}$'}
  # docgen lets one item stand for a list that is marked so, as the parser does.
  words: {type: array, lone: true, items: {type: string, minLength: 1}}
  targets: {type: array, lone: true, items: {$ref: '#/$defs/target'}}
  target:
    type: object
    properties:
      group: {type: string, description: A regular expression for the whole API group.}
      version: {type: string, description: A regular expression for the whole API version.}
      kind: {type: string, description: A regular expression for the whole kind.}
      name: {type: string, description: A regular expression for the whole name.}
      namespace: {type: string, description: A regular expression for the whole namespace.}
      labelSelector: {type: string, description: 'A label selector, such as app=web.'}
      annotationSelector: {type: string, description: 'The same, over annotations.'}

  # The keys of every addon.
  common:
    properties:
      enabled:
        description: A disabled addon is removed.
        type: boolean
        default: true
      namespace:
        description: The default for its namespaced objects; created if absent.
        $ref: '#/$defs/name'
      timeout:
        description: Its own time limit, such as 90s. It starts once its needs are ready.
        type: string
        pattern: '^\+?([0-9.]+(ns|us|µs|ms|s|m|h))+$'
      needs:
        description: Addons that must be ready first, for the rare order that can't be inferred.
        $ref: '#/$defs/words'
      wait_for:
        description: Further conditions of its readiness, in the syntax of `bootstrap wait`.
        $ref: '#/$defs/words'
      tolerate_control_plane:
        description: Lets its pods run on a cluster that has no worker yet.
        type: boolean
        default: false
      adopt:
        description: Take its objects over from another installer.
        type: boolean
        default: false
      handover:
        description: Install, then leave each object alone once another installer owns it. Never pruned.
        type: boolean
        default: false
      image_repository:
        description: Replaces the registry host of this addon's images.
        type: string
      objects:
        description: Further objects, written inline.
        type: array
        lone: true
        items: {type: object}
      create_only:
        description: Targets that are created once and then left alone, such as a generated password.
        $ref: '#/$defs/targets'
      recreate:
        description: Targets that may be deleted and made anew when an immutable field changes.
        $ref: '#/$defs/targets'
      ignore:
        description: Fields that are set when an object is created, and left to others from then on.
        type: array
        lone: true
        items:
          type: object
          required: [target, paths]
          properties:
            target: {$ref: '#/$defs/target'}
            paths:
              description: 'Paths such as spec.replicas, webhooks[*].rules or /webhooks/0/rules.'
              $ref: '#/$defs/words'
      edits:
        description: Patches to objects that others own. The earlier values come back when an edit leaves the config.
        type: array
        lone: true
        items:
          type: object
          required: [target]
          properties:
            target: {$ref: '#/$defs/target', description: The objects to edit. It needs a kind.}
            patch: {description: 'The patch, as YAML or as text.'}
            path: {type: string, description: A file that holds the patch.}
            in: {type: string, description: The key of a ConfigMap or Secret whose YAML or JSON text is patched.}
            restart:
              description: Workloads whose pods are replaced whenever the edit changes an object.
              $ref: '#/$defs/targets'
      from:
        description: The definition that this addon is an instance of. Unset, the one of its own name.
        $ref: '#/$defs/name'
      restart_on_change:
        description: Replace a workload's pods when a ConfigMap or Secret that it uses, and that the config brings, changes.
        type: boolean
        default: false
      validate:
        description: With warn, a field that doesn't exist is dropped with a warning, and not refused.
        type: string
        enum: [strict, warn]
        default: strict
      include:
        description: Keep only these targets.
        $ref: '#/$defs/targets'
      exclude:
        description: Drop these targets.
        $ref: '#/$defs/targets'
      patches:
        description: Strategic merge or JSON patches.
        type: array
        lone: true
        items:
          type: object
          properties:
            target: {$ref: '#/$defs/target', description: The objects to patch.}
            patch: {description: 'The patch, as YAML or as text.'}
            path: {type: string, description: A file that holds the patch.}

  # The further keys of an addon that is defined in place.
  sources:
    properties:
      manifests:
        description: Files, globs, folders and URLs.
        type: array
        lone: true
        items:
          type: [string, object]
          required: [url]
          properties:
            url: {type: string, description: Where to download the manifests.}
            sha256: {$ref: '#/$defs/sha256', description: The checksum that the download must have.}
      kustomize:
        description: A folder to build, as `kubectl kustomize` does.
        $ref: '#/$defs/words'
      chart:
        description: A Helm chart, by repo, name and version, or by path. A version alone changes that of a definition's or a lower layer's chart.
        type: object
        properties:
          repo: {type: string, description: 'The repository: https://... or oci://...'}
          name: {type: string, description: The chart's name in the repository.}
          version: {type: string, description: The chart's version.}
          path: {type: string, description: A chart's folder or archive.}
          release: {type: string, description: 'The release''s name. Unset, the addon''s.'}
          sha256: {$ref: '#/$defs/sha256', description: The checksum that the chart's archive must have.}
          plain_http: {type: boolean, default: false, description: Reach an OCI registry without TLS.}
          hooks_wait: {type: boolean, default: false, description: Run its post hooks only once its objects are ready.}

  # These two also go with a defined addon that has a chart.
  values:
    properties:
      values:
        description: The chart's values. They win over values_files.
        type: object
      values_files:
        description: Files of the chart's values. A later one wins.
        type: array
        lone: true
        items:
          type: [string, object]
          required: [path]
          properties:
            path: {type: string, description: The file.}
            key: {type: string, description: 'Where in the file the values stand, such as spec.values.'}
            optional: {type: boolean, default: false, description: The file need not exist.}
