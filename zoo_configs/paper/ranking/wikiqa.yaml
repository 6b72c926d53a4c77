# Wang, Liu and Zhao (2016) on WikiQA. A batch is one question with all its triplets.
options:
  units: 165
  vector_size: 100
  pooling: mean
  similarity: cosine
  lexical: 0
  near: 0
  input_dropout: 0.3
  dropout: 0.3
  margin: 0.15
  hardest: false
  negatives: 50
  hard_negatives: 0
  most_own: 1000
  occam_floor: 0.05
  optimizer: adadelta
  learning_rate: 1
  l2: 0.00001
  epochs: 10
  patience: 2
  batch_size: 1
  anneal: false
  clip_norm: 0
  weight_decay: 0
  averaging: 0
