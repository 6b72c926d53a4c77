task: ranking
summary: A pretrained transformer gives each text a vector; trained with in-batch negatives
builder: rtezoo.models.transformers.bi_encoder:BiEncoder
base: cross_encoder
options:
  batch_size: 64
  loss: in_batch
  margin: 0.05
  negatives: 0
  most_own: 2
fine_tuning:
  min_steps: 10
  learning_rate: 0.00003
