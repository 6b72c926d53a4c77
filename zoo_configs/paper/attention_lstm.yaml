# Rocktäschel et al. (2016): two LSTMs and last-state attention, with frozen 300-d word2vec.
# The rate and dropout are our pick from the paper's grid; the batch size is ours.
options:
  units: 100
  encoding: conditional
  attention: last
  compare: false
  mark_shared: false
  other_words: learned
  input_dropout: 0.1
  dropout: 0.1
  optimizer: adam
  learning_rate: 0.001
  batch_size: 128
  epochs: 50
  patience: 3
  clip_norm: 0
  min_steps: 0
  anneal: false
  averaging: 0
  label_smoothing: 0
  weight_decay: 0
