# A softmax policy and its critic on a random decision process. F is minus the return.
title: Actor and critic
problem: {name: actor-critic}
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
