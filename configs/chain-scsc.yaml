# The strongly convex hard instance of arXiv:2511.22331.
title: Calls on the strongly convex chain
notes:
  - Each point is a new instance, solved to a true gradient norm of eps. Calls grow only as the
    logarithm of 1/eps, so that figure has a linear axis for them and no slopes.
problem: {name: chain-scsc, mu_x: 0.1}
solver:
  - {name: f2ba, label: F2BA}
  - {name: f2ba+, label: F2BA+}
  - {name: accf2ba+, label: AccF2BA+}
sweep:
  problem.kappa: [80, 180, 320]
  problem.eps: [1e-2, 1e-3, 1e-4]
plots:
  - {where: {problem.eps: 1e-3}, x: kappa, y: calls, log: xy,
     beneath: certified_calls, slopes: {F2BA: 2.5, F2BA+: 2, AccF2BA+: 1.25, certified_calls: 1.25}}
  - {where: {problem.kappa: 80}, x: 1/problem.eps, y: calls, log: x,
     beneath: certified_calls}
