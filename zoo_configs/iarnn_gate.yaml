task: ranking
summary: The question steers the GRU's gates (Wang et al. 2016)
builder: rtezoo.models.rankers.iarnn:IARNNGate
base: ranking/wikiqa
