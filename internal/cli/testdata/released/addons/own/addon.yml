options:
  properties:
    edits: {type: object}
    vars: {type: object}
    from: {type: string}
    extends: {type: array}
    vars_files: {type: string}
    x-option: {type: integer}
    unset: {type: string, default: the default}
    labels: {type: object}
