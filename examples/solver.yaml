title: A solver in C against the nonconvex chain
problem: {name: chain-ncsc, eps: 0.02}
solver:
  - {name: solver.so, effort: 8}
  - {name: f2ba+}
sweep:
  problem.kappa: [80, 120, 180]
plots:
  - {x: kappa, y: calls, log: xy, beneath: certified_calls}
