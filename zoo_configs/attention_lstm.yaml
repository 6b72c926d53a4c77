task: entailment
summary: One LSTM over both sentences, with attention (Rocktäschel et al. 2016)
builder: rtezoo.models.attention_lstm:AttentionLSTM
options:
  units: 160
  mark_shared: true
  input_dropout: 0.1
  epochs: 8
  min_steps: 40
  learning_rate: 0.002
  anneal: true
  clip_norm: 5
  averaging: 0.5
