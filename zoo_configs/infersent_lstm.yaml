task: entailment
summary: Last LSTM state (Conneau et al. 2017)
builder: rtezoo.models.classifiers.infersent:LSTMLast
options:
  units: 256
  hidden: 512
  activation: relu
  input_dropout: 0.2
  dropout: 0.1
  epochs: 5
  batch_size: 128
  min_steps: 40
  learning_rate: 0.002
  anneal: true
  clip_norm: 5
  weight_decay: 0.0004
  label_smoothing: 0.1
  averaging: 0.5
