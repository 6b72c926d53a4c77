task: entailment
summary: BiLSTM with mean pooling (Conneau et al. 2017)
builder: rtezoo.models.classifiers.infersent:BiLSTMMean
base: infersent_lstm
options:
  units: 128
  epochs: 4
