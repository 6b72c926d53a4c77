# Wang and Jiang (2016), with frozen 300-d GloVe. The stopping rule is ours.
options:
  units: 300
  products: false
  pooling: last
  other_words: context
  input_dropout: 0
  dropout: 0
  optimizer: adam
  learning_rate: 0.001
  decay: 0.95
  batch_size: 30
  epochs: 50
  patience: 3
  clip_norm: 0
  min_steps: 0
  anneal: false
  averaging: 0
  label_smoothing: 0
  weight_decay: 0
