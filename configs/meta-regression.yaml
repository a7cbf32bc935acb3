# Ridge regressions that share a learnt starting point. F is a convex quadratic.
title: Meta-learning of regressions
problem: {name: meta-regression}
solver:
  - {name: f2ba, label: F2BA}
  - {name: f2ba+, label: F2BA+}
  - {name: accf2ba+, label: AccF2BA+}
  - {name: aid, label: AID}
  - {name: rahgd, label: RAHGD}
run: {steps: 200}
plots:
  - {x: calls, y: hypergrad_norm, log: xy}
  - {x: calls, y: solved_upper_loss, log: x}
