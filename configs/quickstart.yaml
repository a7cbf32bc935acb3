# A few seconds, and no download.
title: Five solvers on the hardest convex bilevel problem
notes:
  - Each solver has its textbook settings and runs until the true hypergradient norm is 0.01.
  - F2BA+ accelerates the inner solves of F2BA, and AccF2BA+ accelerates the outer loop as well.
  - No method that only follows the oracle's answers can finish in certified_calls calls or fewer.
problem: {name: chain-csc, kappa: 180, eps: 0.01}
solver:
  - {name: f2ba, label: F2BA}
  - {name: f2ba+, label: F2BA+}
  - {name: accf2ba+, label: AccF2BA+}
  - {name: aid, label: AID}
  - {name: newton, label: Newton}
plots:
  - {title: The hardest convex problem, x: calls, y: solved_upper_loss, log: xy}
  - {title: The hardest convex problem, x: calls, y: hypergrad_norm, log: xy}
