task: entailment
summary: Both end states of a BiGRU (Conneau et al. 2017)
builder: rtezoo.models.classifiers.infersent:BiGRULast
base: infersent_lstm
options:
  units: 128
