# TrecQA's TRAIN: under a hundred questions, each with many candidates.
base: ranking/wikiqa
options:
  units: 64
  lexical: 1
  near: 0
  bm25: 0.02
  mark_shared: true
  input_dropout: 0.4
  hardest: false
  negatives: 40
  most_own: 20
  epochs: 8
  batch_size: 2
  learning_rate: 0.001
  questions: clean
