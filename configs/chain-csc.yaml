# The convex hard instance of arXiv:2511.22331.
title: Calls on the convex chain
notes:
  - Each point is a new instance, solved to a true gradient norm of eps. With the momentum
    k / (k + 3), AccF2BA+ has the slopes of the certified line.
problem: {name: chain-csc}
solver:
  - {name: f2ba, label: F2BA}
  - {name: f2ba+, label: F2BA+}
  - {name: accf2ba+, label: AccF2BA+}
sweep:
  problem.kappa: [80, 180, 320]
  problem.eps: [0.03, 0.01, 0.003]
plots:
  - {where: {problem.eps: 0.03}, x: kappa, y: calls, log: xy,
     beneath: certified_calls, slopes: {F2BA: 2.5, F2BA+: 2, AccF2BA+: 1.25, certified_calls: 1.25}}
  - {where: {problem.kappa: 80}, x: 1/problem.eps, y: calls, log: xy,
     beneath: certified_calls, slopes: {F2BA: 1, F2BA+: 1, AccF2BA+: 0.5, certified_calls: 0.5}}
