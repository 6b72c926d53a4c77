task: entailment
summary: Word-by-word matching with an LSTM (Wang and Jiang 2016)
builder: rtezoo.models.classifiers.match_lstm:MatchLSTM
options:
  units: 192
  products: true
  pooling: max
  input_dropout: 0.25
  dropout: 0.1
  epochs: 8
  batch_size: 128
  min_steps: 40
  learning_rate: 0.002
  anneal: true
  clip_norm: 5
  weight_decay: 0.0006
  label_smoothing: 0.1
  averaging: 1
