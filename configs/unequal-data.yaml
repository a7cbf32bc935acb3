# MNIST when the agents hold different digits, and when they draw batches.
title: Agents with unequal data
problem: {name: softmax-hpo, data: mnist, train_rows: 2000, val_rows: 2000}
solver:
  - {name: adasdbo, label: AdaSDBO}
  - {name: adasdbo+, label: AdaSDBO+}
  - {name: sldbo, label: SLDBO, step_size: 0.1}
  - {name: adasdbo, label: AdaSDBO (batch 32), batch: 32}
  - {name: adasdbo+, label: AdaSDBO+ (batch 32), batch: 32}
network: {agents: 8, topology: ring}
run: {steps: 1000, record_every: 20, solve: never}
sweep:
  problem.partition: [iid, by-label, dirichlet]
plots:
  - {x: problem.partition, y: test_accuracy}
  - {x: step, y: upper_loss, where: {problem.partition: by-label}}
  - {x: seconds, y: upper_loss, where: {problem.partition: by-label}}
  - {x: floats, y: upper_loss, where: {problem.partition: by-label}}
  - {x: step, y: test_accuracy, where: {problem.partition: by-label}}
  - {x: seconds, y: test_accuracy, where: {problem.partition: by-label}}
  - {x: floats, y: test_accuracy, where: {problem.partition: by-label}}
  - {x: step, y: consensus_y, where: {problem.partition: by-label}}
  - {x: seconds, y: consensus_y, where: {problem.partition: by-label}}
  - {x: floats, y: consensus_y, where: {problem.partition: by-label}}
