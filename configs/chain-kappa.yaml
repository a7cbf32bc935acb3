# The nonconvex hard instance of arXiv:2511.22331, built afresh for each condition number.
title: Calls against kappa on the nonconvex chain
notes:
  - Each point is a new instance, solved to a true gradient norm of 0.01 with the settings that
    theory gives. No solver of this kind can get below the certified line.
  - At orders 2 and 3 the solvers' predicted slopes are upper bounds. A slope below the
    certificate's only means that the ratio of the two is still falling.
problem: {name: chain-ncsc, eps: 0.01}
solver:
  - {name: f2ba, label: F2BA}
  - {name: f2ba+, label: F2BA+}
  - {name: accf2ba+, label: AccF2BA+}
sweep:
  problem.order: [1, 2, 3]
  problem.kappa: [80, 180, 320, 500]
plots:
  - {title: Order 1, where: {problem.order: 1}, x: kappa, y: calls, log: xy,
     beneath: certified_calls, slopes: {F2BA: 2.5, F2BA+: 2, AccF2BA+: 2, certified_calls: 2}}
  - {title: Order 2, where: {problem.order: 2}, x: kappa, y: calls, log: xy,
     beneath: certified_calls, slopes: {F2BA: 2.5, F2BA+: 2, AccF2BA+: 1.81, certified_calls: 1.79}}
  - {title: Order 3, where: {problem.order: 3}, x: kappa, y: calls, log: xy,
     beneath: certified_calls, slopes: {F2BA: 2.5, F2BA+: 2, AccF2BA+: 1.81, certified_calls: 1.7}}
