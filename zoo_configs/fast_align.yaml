task: entailment
summary: Aligns the two sentences and reads what differs; the most accurate, and the default
builder: rtezoo.models.classifiers.fast_align:FastAlign
options:
  fused: 192
  composer: lstm
  towers: 3
  input_dropout: 0.2
  dropout: 0.1
  epochs: 6
  batch_size: 384
  min_steps: 20
  optimizer: muon
  learning_rate: 0.005
  anneal: true
  clip_norm: 5
  weight_decay: 0.0015
  label_smoothing: 0.1
  averaging: 1
fine_tuning:  # With --init: gentler steps keep what the model knows.
  min_steps: 40
  batch_size: 128
  optimizer: adam
  learning_rate: 0.0005
  weight_decay: 0
