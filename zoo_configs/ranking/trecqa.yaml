# TrecQA's TRAIN: under a hundred questions, each with many candidates.
base: ranking/wikiqa
options:
  lexical: 1
  most_own: 20
  epochs: 8
  batch_size: 2
  learning_rate: 0.001
  questions: clean
