task: ranking
summary: A pretrained transformer reads question and answer together; the most accurate ranker
builder: rtezoo.models.transformers.cross_encoder:CrossEncoderRanker
base: cross_encoder
options:
  batch_size: 8
  loss: softmax
  margin: 1
  negatives: 4
  most_own: 10
fine_tuning:
  learning_rate: 0.00003
