task: entailment
summary: Four attention views of a BiLSTM (Conneau et al. 2017)
builder: rtezoo.models.classifiers.infersent:SelfAttentive
base: infersent_lstm
options:
  units: 96
  epochs: 4
