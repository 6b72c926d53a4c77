task: ranking
summary: Aligns question and answer as fast_align does
builder: rtezoo.models.rankers.fast_align:FastAlignRanker
options:
  fused: 192
  filters: 384
  hidden: 256
  lexical: 5
  near: 0.4
  input_dropout: 0.3
  dropout: 0.1
  margin: 1
  negatives: 10
  teacher_weight: 0.7
  teacher_temperature: 0.7
  epochs: 5
  batch_size: 16
  min_steps: 20
  learning_rate: 0.001
  anneal: true
  clip_norm: 5
  averaging: 1
