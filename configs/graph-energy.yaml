# A linear layer smoothed over a grid. F is a convex quadratic.
title: A graph layer defined by an energy
problem: {name: graph-energy}
solver:
  - {name: f2ba, label: F2BA}
  - {name: f2ba+, label: F2BA+}
  - {name: accf2ba+, label: AccF2BA+}
  - {name: aid, label: AID}
  - {name: rahgd, label: RAHGD}
run: {steps: 100}
plots:
  - {x: calls, y: hypergrad_norm, log: xy}
  - {x: calls, y: solved_upper_loss, log: x}
