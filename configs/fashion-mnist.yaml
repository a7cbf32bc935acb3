# The same 6,000 + 6,000 Fashion-MNIST images, shared among 8 to 1,024 agents on a ring.
title: Fashion-MNIST as the number of agents grows
notes:
  - Losses and accuracies are those of the mean model. On a large ring the agents are far from it, as the consensus error shows.
  - x barely moves in these runs, so the accuracy tests the lower level only.
problem: {name: softmax-hpo, data: fashion-mnist}
solver:
  - {name: adasdbo, label: AdaSDBO}
  - {name: adasdbo+, label: AdaSDBO+}
  - {name: sldbo, label: SLDBO, step_size: 0.1}
network: {topology: ring}
run: {steps: 300, record_every: 10, solve: never}
sweep:
  network.agents: [8, 32, 128, 1024]
plots:
  - {x: network.agents, y: upper_loss, log: x}
  - {x: network.agents, y: test_accuracy, log: x}
  - {x: network.agents, y: consensus_y, log: xy}
  - {x: step, y: upper_loss, where: {network.agents: 128}}
  - {x: seconds, y: upper_loss, where: {network.agents: 128}}
  - {x: floats, y: upper_loss, where: {network.agents: 128}}
  - {x: step, y: test_accuracy, where: {network.agents: 128}}
  - {x: seconds, y: test_accuracy, where: {network.agents: 128}}
  - {x: floats, y: test_accuracy, where: {network.agents: 128}}
  - {x: step, y: consensus_y, where: {network.agents: 128}}
  - {x: seconds, y: consensus_y, where: {network.agents: 128}}
  - {x: floats, y: consensus_y, where: {network.agents: 128}}
