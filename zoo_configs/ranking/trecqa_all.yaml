# TrecQA's TRAIN-ALL: 1,229 questions with noisy labels.
base: ranking/trecqa
options:
  bm25: 0
  mark_shared: false
  input_dropout: 0.2
  negatives: 10
  most_own: 10
  epochs: 3
  batch_size: 8
