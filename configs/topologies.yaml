# 1,024 agents solve one quadratic problem over three graphs, from the slowest to mix to the fastest.
title: The effect of the topology
problem: {name: quadratic}
solver:
  - {name: adasdbo, label: AdaSDBO}
  - {name: adasdbo, label: AdaSDBO at 10, step_size: 10}
  - {name: adasdbo+, label: AdaSDBO+}
  - {name: sldbo, label: SLDBO, step_size: 0.1}
  - {name: sparkle, label: SPARKLE, step_size: 0.1}
network: {agents: 1024}
run: {steps: 1000, record_every: 10, rank_by: x_error}
sweep:
  network.topology: [ring, torus, exponential]
plots:
  - {x: step, y: x_error, log: y, split: network.topology}
  - {x: seconds, y: x_error, log: y, where: {network.topology: torus}}
  - {x: floats, y: x_error, log: y, where: {network.topology: torus}}
  - {x: step, y: consensus_y, where: {network.topology: torus}}
  - {x: seconds, y: consensus_y, where: {network.topology: torus}}
  - {x: floats, y: consensus_y, where: {network.topology: torus}}
  - {x: step, y: upper_loss, where: {network.topology: torus}}
