methods: [ufate-dst, arl, arl-8, reductions, theirs]
method_settings:
  arl-8: {base: arl, dim: 8}
  reductions: {class: "reductions:Reductions", lambdas: [0, 0.5, 0.9], rounds: 10}
  theirs: {predictions: decisions.csv}
---
methods: [ufate-dst, arl]
tuning:
  grids:
    ufate-dst: {gamma: [1.0e-4, 0.01], training: {learning_rate: [0.001, 0.01]}}
    arl: {dim: [1, 2], training: {learning_rate: [0.001, 0.01]}}
