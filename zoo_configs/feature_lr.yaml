task: entailment
summary: Logistic regression on lexical features; needs no word vectors (after Bowman et al. 2015)
builder: rtezoo.models.classifiers.feature_lr:FeatureLR
options:
  novelty: true
  stem: true
