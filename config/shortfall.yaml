# What might let U-FaTE reach demographic parity.
results: results/census-shortfall
notions: [dp]
seeds: [0]
methods:
  [dst-near-1, dst-step, dst-linear, dst-longer, lst-near-1, lst-step, lst-linear, lst-longer]
method_settings:
  dst-near-1: {base: ufate-dst, lambdas: [0.999, 0.99999]}
  dst-step: {base: ufate-dst, lambdas: [0.999], solve: step}
  dst-linear: {base: ufate-dst, lambdas: [0.999], scored_by: linear}
  dst-longer: {base: ufate-dst, lambdas: [0.999], training: {epochs: 30}}
  lst-near-1: {base: ufate-lst, lambdas: [0.999, 0.99999]}
  lst-step: {base: ufate-lst, lambdas: [0.999], solve: step}
  lst-linear: {base: ufate-lst, lambdas: [0.999], scored_by: linear}
  lst-longer: {base: ufate-lst, lambdas: [0.999], training: {epochs: 30}}
