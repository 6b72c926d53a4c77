# Wang, Liu and Zhao (2016) on TrecQA. The batch size and the similarity are our reading.
base: paper/ranking/wikiqa
options:
  units: 80
  vector_size: 50
  tune_vectors: true
  other_words: learned
  margin: 0.1
  epochs: 30
  patience: 6
  batch_size: 16
  questions: clean
