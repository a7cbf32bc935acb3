title: A problem in C
problem: {name: problem.so, target: 1}
solver:
  - {name: aid, outer_step: 0.5}
  - {name: f2ba, outer_step: 0.5, penalty: 10}
run: {steps: 40}
