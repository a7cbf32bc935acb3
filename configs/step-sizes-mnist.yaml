# MNIST after 1,000 rounds, for steps from 0.001 to 100.
title: Robustness to the step size, on MNIST
notes:
  - The baselines are our versions. One value sets the steps on x, y and v together.
problem: {name: softmax-hpo, data: mnist, train_rows: 2000, val_rows: 2000}
solver:
  - {name: adasdbo, label: AdaSDBO}
  - {name: adasdbo+, label: AdaSDBO+}
  - {name: sldbo, label: SLDBO}
  - {name: d-soba, label: D-SOBA}
  - {name: sparkle, label: SPARKLE}
  - {name: dbo, label: DBO}
  - {name: ma-dsbo, label: MA-DSBO}
network: {agents: 8, topology: ring}
run: {steps: 1000, record_every: 50, solve: never}
sweep:
  solver.step_size: [0.001, 0.01, 0.1, 1, 10, 100]
plots:
  - {x: solver.step_size, y: test_accuracy, log: x}
  - {x: solver.step_size, y: upper_loss, log: xy}
  - {x: step, y: upper_loss}
  - {x: seconds, y: upper_loss, log: x}
  - {x: floats, y: upper_loss, log: x}
  - {x: step, y: test_accuracy}
  - {x: seconds, y: test_accuracy, log: x}
  - {x: floats, y: test_accuracy, log: x}
  - {x: step, y: consensus_y}
  - {x: seconds, y: consensus_y, log: xy}
  - {x: floats, y: consensus_y, log: xy}
