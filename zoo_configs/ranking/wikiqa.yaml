# The rankers' default: short answers, and about a thousand questions.
options:
  units: 128
  pooling: mean
  lexical: 0.5
  near: 0.4
  input_dropout: 0.2
  dropout: 0.1
  margin: 0.15
  hardest: true
  negatives: 10
  occam_floor: 0.0001
  epochs: 6
  batch_size: 8
  learning_rate: 0.002
  anneal: true
  clip_norm: 5
  averaging: 1
