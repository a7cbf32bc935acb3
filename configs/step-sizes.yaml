# The distance from the known solution after 1,000 rounds, for steps from 0.001 to 100.
title: Robustness to the step size, on a quadratic problem
notes:
  - The baselines are our versions. One value sets the steps on x, y and v together.
problem: {name: quadratic}
solver:
  - {name: adasdbo, label: AdaSDBO}
  - {name: adasdbo+, label: AdaSDBO+}
  - {name: sldbo, label: SLDBO}
  - {name: d-soba, label: D-SOBA}
  - {name: sparkle, label: SPARKLE}
  - {name: dbo, label: DBO}
  - {name: ma-dsbo, label: MA-DSBO}
  - {name: mdbo, label: MDBO}
network: {agents: 16, topology: ring}
run: {steps: 1000, record_every: 10, rank_by: x_error}
sweep:
  solver.step_size: [0.001, 0.01, 0.1, 1, 10, 100]
plots:
  - {x: solver.step_size, y: x_error, log: xy}
  - {x: step, y: x_error, log: y}
  - {x: seconds, y: x_error, log: xy}
  - {x: floats, y: x_error, log: xy}
  - {x: step, y: upper_loss}
  - {x: step, y: consensus_y}
