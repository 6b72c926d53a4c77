task: entailment
summary: One LSTM over both sentences, with attention (Rocktäschel et al. 2016)
builder: rtezoo.models.attention_lstm:AttentionLSTM
options:
  units: 128
  mark_shared: true
  input_dropout: 0.1
  epochs: 10
  batch_size: 64
  min_steps: 40
  learning_rate: 0.004
  anneal: true
  clip_norm: 5
  weight_decay: 0.05
  label_smoothing: 0.1
  averaging: 0.5
