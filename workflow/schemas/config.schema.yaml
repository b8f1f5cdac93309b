# docs/config.md explains these keys. Each description completes the message "Expected ...".
$schema: https://json-schema.org/draft/2020-12/schema
$ref: "#/$defs/config"
$defs:
  config:
    description: a mapping of keys to values
    type: object
    additionalProperties: false
    properties:
      seed: {description: "a whole number, 0 or more", type: integer, minimum: 0}
      build:
        description: a list of one or more experiments' names
        type: [array, string]
        minItems: 1
        items: {description: an experiment's name, type: string}
      data_source: {enum: [auto, download]}
      data_dir: {description: the path of a folder, type: string}
      mirrors:
        description: "URLs for each dataset, as in {mnist: [URL, URL]}"
        type: object
        additionalProperties:
          description: a list of one or more http or https URLs
          type: [array, string]
          minItems: 1
          pattern: "^https?://"
          items: {description: an http or https URL, type: string, pattern: "^https?://"}
      experiments:
        description: a mapping of names to experiments
        type: object
        additionalProperties: {description: an experiment's keys and values, type: object}

  experiment:
    type: object
    additionalProperties: false
    properties:
      kind: {enum: [curves, marchenko_pastur, resolvent, kernel_convergence]}
      extends: {description: an experiment's name, type: string}
      sweep:
        description: "a list of values for each key, as in {n_train: [500, 1000]}"
        type: object
        propertyNames:
          description: a key other than extends and sweep
          not: {enum: [extends, sweep]}
        additionalProperties: {description: a list of one or more values, type: array, minItems: 1}

      dataset: {description: an image set's name or a file's path, type: string, minLength: 1}
      classes:
        description: "two different classes, as in [3, 7]"
        type: array
        minItems: 2
        maxItems: 2
        uniqueItems: true
        items: {description: a class from 0 to 9, type: integer, minimum: 0, maximum: 9}
      pool_size:
        description: a positive whole number, or all
        type: [integer, string]
        minimum: 1
        pattern: "^all$"
      split: {enum: [train, test]}
      target: {description: the name of a column, type: string}
      drop:
        description: a list of columns' names
        type: [array, string]
        items: {description: the name of a column, type: string}
      delimiter: {description: one character, type: string}
      decimal: {enum: [".", ","]}
      encoding: {description: the name of a text encoding, type: string}
      header_row: {description: "a row number, or 0 for no header", type: integer, minimum: 0}
      squared_norm: {$ref: "#/$defs/positive"}

      n_train:
        description: a whole number from 2 to 1,000,000
        type: [integer, array]
        minimum: 2
        maximum: 1000000
        minItems: 1
        items:
          {description: "a whole number from 2 to 1,000,000", type: integer, minimum: 2, maximum: 1000000}
      n_test: {$ref: "#/$defs/count"}
      n_frequencies: {$ref: "#/$defs/axis"}
      ratio: {$ref: "#/$defs/axis"}
      penalty: {$ref: "#/$defs/axis"}
      noise_variance: {$ref: "#/$defs/axis"}
      sources:
        description: a list of theory, simulation or kernel_limit
        type: array
        minItems: 1
        items: {enum: [theory, simulation, kernel_limit]}
      runs: {$ref: "#/$defs/count"}
      data_draws:
        {description: "a whole number from 1 to 1,000", type: integer, minimum: 1, maximum: 1000}
      gamma: {$ref: "#/$defs/positive"}
      kernel: {enum: [gaussian, laplacian, cauchy]}
      features: {enum: [cos_sin, phase]}
      points_per_job: {$ref: "#/$defs/count"}
      dimension: {$ref: "#/$defs/count"}
      bins: {$ref: "#/$defs/count"}

      plot:
        description: "a mapping, as in {x: penalty, y: test_mse}"
        type: object
        additionalProperties: false
        properties:
          style: {enum: [lines, map, phase_diagram, phase_transition]}
          x: {enum: [n_frequencies, ratio, penalty, noise_variance]}
          panels: {enum: [n_frequencies, ratio, penalty, noise_variance]}
          y:
            description: a column of curves.csv, or a list of up to four
            type: [string, array]
            minItems: 1
            maxItems: 4
            uniqueItems: true
            items: {description: a column of curves.csv, type: string}
          x_scale: {enum: [log, linear, compressed]}
          y_scale: {enum: [log, linear]}
          y_limits:
            description: "two numbers, as in [0, 1]"
            type: array
            minItems: 2
            maxItems: 2
            items: {description: a number, type: number}

  count:
    {description: "a whole number from 1 to 1,000,000", type: integer, minimum: 1, maximum: 1000000}
  positive: {description: a positive number, type: number, minimum: 1.0e-60, maximum: 1.0e+60}

  axis:
    description: "a number that is 0 or more, a range such as {log10: [-4, 2], points: 25}, or a list of those"
    type: [number, object, array]
    minItems: 1
    $ref: "#/$defs/piece"
    items:
      description: "a number, or a range such as {log10: [-4, 2], points: 25}"
      type: [number, object]
      $ref: "#/$defs/piece"
  piece:
    description: "a number that is 0 or more, or a range such as {log10: [-4, 2], points: 25}"
    minimum: 0
    additionalProperties: false
    required: [points]
    properties:
      log10: {$ref: "#/$defs/ends"}
      linear: {$ref: "#/$defs/ends"}
      points:
        {description: "a whole number from 2 to 100,000", type: integer, minimum: 2, maximum: 100000}
  ends:
    description: the first and the last value
    type: array
    minItems: 2
    maxItems: 2
    items: {description: a number, type: number}
