# One nonconvex chain, filling in from its first link to its last.
title: The chain filling in
notes:
  - The chain has 1,023 levels. A level is filled once its x has come half way to the minimiser.
  - The front is the last level that is not exactly zero. It can move by one level a call at most,
    and far ahead of the filled part its values underflow.
problem: {name: chain-ncsc, kappa: 180, eps: 0.01}
solver:
  - {name: f2ba, label: F2BA}
  - {name: f2ba+, label: F2BA+}
  - {name: accf2ba+, label: AccF2BA+}
  - {name: aid, label: AID}
plots:
  - {x: calls, y: filled, y_label: levels filled, log: none}
  - {x: calls, y: front, y_label: levels reached, log: xy}
  - {x: calls, y: solved_upper_loss, log: none}
