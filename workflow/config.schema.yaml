$schema: https://json-schema.org/draft/2020-12/schema
# Shared parts are YAML anchors. config.yaml explains each key.
$defs:
  count: &count {type: integer, minimum: 1}
  positive: &positive {type: number, exclusiveMinimum: 0}
  share: &share {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
  seed: &seed {type: integer, minimum: 0, maximum: 4294967295}
  list: &list {type: array, minItems: 1, uniqueItems: true}
  section: &section {type: object, additionalProperties: false}
  protocol: &protocol {enum: [held-out, in-sample]}
  training: &training
    <<: *section
    properties:
      epochs: *count
      batch_size: {type: integer, minimum: 8}
      learning_rate: *positive
      weight_decay: {type: number, minimum: 0}
  ufate: &ufate
    <<: *section
    properties:
      lambdas:
        <<: *list
        items:
          type: number
          minimum: 0
          exclusiveMaximum: 1
          description: Each λ must lie in [0, 1).
      rff_dim: {type: integer, minimum: 2}
      gamma: *positive
      solve: {enum: [epoch, step]}
      protocol: *protocol
      training: *training

<<: *section
properties:
  results: {type: string, minLength: 1}
  device: {enum: [auto, cpu, cuda]}
  tasks:
    <<: *list
    items: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]*$"}
  methods: {<<: *list, minItems: 0, items: {type: string}}
  notions: {<<: *list, items: {enum: [dp, eo, eoo]}}
  seeds: {<<: *list, items: *seed}
  task_settings:
    type: object
    additionalProperties:
      <<: *section
      required: [dataset, target, sensitive]
      properties:
        dataset: {type: string}
        target: {type: string}
        positive: {type: [string, integer, boolean, "null"]}
        sensitive:
          <<: *list
          items:
            <<: *section
            required: [column]
            properties:
              column: {type: string}
              bins: {type: array, items: {type: number}}
        sensitive_kernel: {enum: [categorical, gaussian]}
        max_rows: {type: [integer, "null"], minimum: 1}
  split:
    <<: *section
    properties: {validation: *share, test: *share, seed: *seed}
  protocol: *protocol
  extractor:
    <<: *section
    properties: {hidden: *count, width: {type: integer, minimum: 2}}
  training: *training
  method_settings:
    <<: *section
    properties:
      ufate-dst: *ufate
      ufate-lst: *ufate
  probe:
    <<: *section
    properties: {hidden: *count, epochs: *count, batch_size: *count, learning_rate: *positive}
  posterior:
    <<: *section
    properties: {seed: *seed}
  scoring:
    <<: *section
    properties:
      gap: {enum: [max, mean, std]}
      distance_weight: {type: number, minimum: 0, maximum: 1}
  plot:
    <<: *section
    properties: {dpi: *count}
