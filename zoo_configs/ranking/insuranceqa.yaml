# Long answers, right ones only, and test pools that all share words with their question.
base: ranking/wikiqa
options:
  units: 64
  pooling: max
  lexical: 0.1
  near: 0
  bm25: 0.05
  input_dropout: 0.1
  dropout: 0
  margin: 0.1
  hardest: false
  negatives: 5
  hard_negatives: 0.8
  epochs: 7
  patience: 7
  batch_size: 48
  learning_rate: 0.004
  averaging: 0.3
  dev_questions: 300
