task: entailment
summary: BiLSTM with mean pooling (Liu et al. 2016)
builder: rtezoo.models.inner_attention:SiameseBiLSTM
options:
  units: 160
  hidden: 256
  activation: tanh
  input_dropout: 0.1
  dropout: 0.1
  epochs: 8
  min_steps: 40
  learning_rate: 0.002
  anneal: true
  clip_norm: 5
  averaging: 0.5
