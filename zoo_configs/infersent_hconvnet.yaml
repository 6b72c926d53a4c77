task: entailment
summary: Four stacked convolutions, each max-pooled (Conneau et al. 2017)
builder: rtezoo.models.classifiers.infersent:HConvNet
options:
  units: 160
  hidden: 512
  activation: relu
  input_dropout: 0.25
  dropout: 0.1
  epochs: 8
  batch_size: 128
  min_steps: 40
  learning_rate: 0.0012
  anneal: true
  clip_norm: 5
  weight_decay: 0.0008
  label_smoothing: 0.1
  averaging: 0.5
