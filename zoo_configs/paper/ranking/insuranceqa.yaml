# Wang, Liu and Zhao (2016) on InsuranceQA V1.
base: paper/ranking/wikiqa
options:
  units: 145
  tune_vectors: true
  other_words: learned
  similarity: gesd
  margin: 0.12
  batch_size: 16
