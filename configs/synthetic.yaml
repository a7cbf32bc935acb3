# Ten solvers learn a penalty per feature on synthetic logistic data, on a ring of 8.
title: Convergence on synthetic logistic regression
notes:
  - The baselines are our versions, each at its default steps.
problem: {name: synthetic-logistic}
solver:
  - {name: adasdbo, label: AdaSDBO}
  - {name: adasdbo+, label: AdaSDBO+}
  - {name: sldbo, label: SLDBO}
  - {name: d-soba, label: D-SOBA}
  - {name: sparkle, label: SPARKLE}
  - {name: dbo, label: DBO}
  - {name: ma-dsbo, label: MA-DSBO}
  - {name: mdbo, label: MDBO}
  - {name: soba, label: SOBA}
  - {name: fsla, label: FSLA}
network: {agents: 8, topology: ring}
run: {steps: 1000}
sweep:
  problem.p: [50, 200]
plots:
  - {x: step, y: upper_loss, log: x, where: {problem.p: 50}}
  - {x: seconds, y: upper_loss, log: x, where: {problem.p: 50}}
  - {x: floats, y: upper_loss, log: x, where: {problem.p: 50}}
  - {x: step, y: test_accuracy, log: x, where: {problem.p: 50}}
  - {x: seconds, y: test_accuracy, log: x, where: {problem.p: 50}}
  - {x: floats, y: test_accuracy, log: x, where: {problem.p: 50}}
  - {x: step, y: consensus_y, log: xy, where: {problem.p: 50}}
  - {x: seconds, y: consensus_y, log: xy, where: {problem.p: 50}}
  - {x: floats, y: consensus_y, log: xy, where: {problem.p: 50}}
  - {x: step, y: upper_loss, log: x, where: {problem.p: 200}}
