task: entailment
summary: A pretrained transformer reads both texts together; the most accurate, and the default
builder: rtezoo.models.transformers.cross_encoder:CrossEncoder
options:
  epochs: 10
  batch_size: 32
  learning_rate: 0.001
  warmup: 0.1
  anneal: true
  checkpoint_seconds: 180
fine_tuning:
  epochs: 2
  min_steps: 30
  learning_rate: 0.00005
  precision: auto
  score_start: true
