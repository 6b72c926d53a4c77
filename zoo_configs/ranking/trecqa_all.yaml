# TrecQA's TRAIN-ALL: 1,229 questions with noisy labels.
base: ranking/trecqa
options:
  most_own: 10
  epochs: 3
  batch_size: 8
