title: Finding wrong labels in MNIST
notes:
  - Half of the training labels are drawn anew, and the validation rows are trusted. detection_auc says how well a low weight marks the labels that changed.
  - To rank the rows of your own file, use `bilevel clean`. It goes by held-out loss, which finds more than these weights do.
problem:
  name: data-cleaning
  data: mnist
  train_rows: 20000
  val_rows: 5000
  corrupt: 0.5
solver:
  name: aid
  label: AID
  warmup_steps: 100
  inner_steps: 5
  inner_step: 0.2
  linear_solver: cg
  linear_steps: 5
  outer_step: 20000
run:
  steps: 10
  record_every: 1
plots:
  - {x: step, y: detection_auc}
  - {x: step, y: test_accuracy}
