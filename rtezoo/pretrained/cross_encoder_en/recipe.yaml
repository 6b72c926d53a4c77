# How tools/cross_encoder_en trains this model.
fine_tuning:
  epochs: 1
  batch_size: 32
  learning_rate: 0.00004
  warmup: 0.05
  clip_norm: 5
  frozen_layers: 4
  label_smoothing: 0.05
  teacher_weight: 0.6
  teacher_temperature: 2
  score_start: false
  truncate: true
