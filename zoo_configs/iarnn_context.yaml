task: ranking
summary: The question and the GRU's state weigh each word (Wang et al. 2016)
builder: rtezoo.models.rankers.iarnn:IARNNContext
base: ranking/wikiqa
