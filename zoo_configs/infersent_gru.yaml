task: entailment
summary: Last GRU state (Conneau et al. 2017)
builder: rtezoo.models.classifiers.infersent:GRULast
base: infersent_lstm
