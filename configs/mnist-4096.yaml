# 4,096 agents with 7 training and 7 validation images each.
title: MNIST on a ring of 4,096 agents
problem: {name: softmax-hpo, data: mnist, train_rows: 28672, val_rows: 28672}
solver: {name: adasdbo, label: AdaSDBO}
network: {agents: 4096, topology: ring}
run: {steps: 300, record_every: 10, solve: never}
