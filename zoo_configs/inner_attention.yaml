task: entailment
summary: BiLSTM that attends to its own mean (Liu et al. 2016)
builder: rtezoo.models.classifiers.inner_attention:InnerAttention
options:
  units: 192
  hidden: 512
  activation: relu
  input_dropout: 0.2
  dropout: 0.1
  absolute: true
  attention_size: 64
  per_feature: true
  epochs: 6
  batch_size: 128
  min_steps: 40
  learning_rate: 0.003
  anneal: true
  clip_norm: 5
  weight_decay: 0.0006
  label_smoothing: 0.1
  averaging: 0.5
