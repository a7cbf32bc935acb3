# The stochastic hard instance of arXiv:2511.22331, against the sampled solvers.
title: Calls against kappa on the stochastic chain
notes:
  - Each point is the median of five streams of samples, each sample being a call. The certified
    line holds for a single run with a chance of at least one half.
  - The chain depends on kappa and eps only through their ratio, so the slopes in 1/eps are the same.
  - F2SA, BSA and TTSA shrink their steps over time, and pay for it on so long a chain.
problem: {name: chain-stochastic, eps: 0.02, sigma: 1}
solver:
  - {name: f2bsa, label: F2BSA, batch: 1, inner_steps: 1, sweep: {problem.kappa: [8, 12, 16, 24]}}
  - {name: stocbio, label: stocBiO, batch: 1, sweep: {problem.kappa: [8, 12, 16, 24]}}
  - {name: f2sa, label: F2SA, batch: 1, inner_steps: 1, sweep: {problem.kappa: [4, 5, 6]}}
  - {name: bsa, label: BSA, batch: 1, sweep: {problem.kappa: [4, 5, 6]}}
  - {name: ttsa, label: TTSA, batch: 1, sweep: {problem.kappa: [4, 5, 6]}}
sweep:
  run.seed: {from: 1, to: 5}
plots:
  - {x: kappa, y: calls, log: xy, beneath: certified_calls,
     slopes: {F2BSA: auto, stocBiO: auto, F2SA: auto, BSA: auto, TTSA: auto, certified_calls: 4}}
