# The six-way comparison of Chen and Zhang (arXiv:2511.22331), with the settings of their script.
title: A penalty for every word of 20 Newsgroups
notes:
  - >-
    These runs restart z from y at every outer step. With a z of its own, as the algorithm is
    printed, the same settings diverge within 100 steps, because ten inner steps cannot keep the two
    together. The authors' script also restarts z; it further moves y by the gradient of g at z,
    which is not done here.
  - >-
    The order that the paper reports holds. Acceleration helps in the inner solves, and momentum
    helps in the outer loop.
  - >-
    Better penalties explain little of the gain. The y of a penalty method minimises g + f/10, so it
    has been fitted to the validation rows as well. The solved_* metrics refit y on the training rows
    alone and show what x is worth, and by them AID leads. A single penalty, fitted on the training
    and validation rows together, does as well as any of the six (test loss 0.695, accuracy 0.810).
problem: {name: regularize, data: 20news}
solver:
  - name: lower-only
    label: w/o Reg
    <<: &inner {warmup_steps: 1000, inner_steps: 10, inner_step: 100}
    problem: {x0: -50}
    run: {solve: never} # without a penalty g has no minimiser
  - {name: aid, label: AID, <<: *inner, outer_step: 1000, linear_solver: neumann, linear_steps: 10}
  - name: f2ba
    label: F2BA
    <<: &penalty {<<: *inner, outer_step: 1000, penalty: 10, inner_start: shared}
  - {name: f2ba+, label: F2BA+, <<: *penalty, inner_momentum: 0.5}
  - {name: accf2ba, label: AccF2BA, <<: *penalty, outer_momentum: 0.9, restart_radius: 10}
  - name: accf2ba+
    label: AccF2BA+
    <<: *penalty
    inner_momentum: 0.5
    outer_momentum: 0.9
    restart_radius: 10
run: {steps: 1000, record_every: 10}
plots:
  - {x: step, y: test_loss}
  - {x: step, y: test_accuracy}
  - {x: seconds, y: test_loss}
