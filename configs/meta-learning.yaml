# Eight agents learn a hidden layer for four 5-way, 5-shot tasks on CIFAR-10.
title: Meta-learning on CIFAR-10
notes:
  - Chance is 20%. The upper level fits the query images; the test images are never trained on.
problem: {name: meta-learning, data: cifar10}
solver:
  - {name: adasdbo, label: AdaSDBO}
  - {name: adasdbo, label: AdaSDBO at 10, step_size: 10}
  - {name: adasdbo+, label: AdaSDBO+}
  - {name: sldbo, label: SLDBO at 0.01, step_size: 0.01}
  - {name: sldbo, label: SLDBO at 0.1, step_size: 0.1}
  - {name: sldbo, label: SLDBO at 1, step_size: 1}
network: {agents: 8, topology: ring}
run: {steps: 1000, record_every: 20, solve: never}
plots:
  - {x: step, y: query_accuracy}
  - {x: step, y: upper_loss}
  - {x: seconds, y: upper_loss}
  - {x: floats, y: upper_loss}
  - {x: step, y: test_accuracy}
  - {x: seconds, y: test_accuracy}
  - {x: floats, y: test_accuracy}
  - {x: step, y: consensus_x}
  - {x: seconds, y: consensus_x}
  - {x: floats, y: consensus_x}
