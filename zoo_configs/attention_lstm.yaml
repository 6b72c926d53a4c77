task: entailment
summary: One LSTM over both sentences, with attention (Rocktäschel et al. 2016)
builder: rtezoo.models.classifiers.attention_lstm:AttentionLSTM
options:
  units: 256
  compare: true
  mark_shared: true
  input_dropout: 0.15
  epochs: 4
  batch_size: 128
  min_steps: 40
  learning_rate: 0.0015
  anneal: true
  clip_norm: 5
  weight_decay: 0.0003
  label_smoothing: 0.1
  averaging: 0.5
