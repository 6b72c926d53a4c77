task: entailment
summary: BiLSTM with max pooling (Conneau et al. 2017)
builder: rtezoo.models.classifiers.infersent:BiLSTMMax
options:
  units: 384
  hidden: 512
  activation: relu
  input_dropout: 0.3
  dropout: 0.1
  epochs: 8
  batch_size: 128
  min_steps: 40
  learning_rate: 0.002
  anneal: true
  clip_norm: 5
  weight_decay: 0.0008
  label_smoothing: 0.1
  averaging: 1.5
