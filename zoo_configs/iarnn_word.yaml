task: ranking
summary: The question weighs each word before the GRU reads it (Wang et al. 2016)
builder: rtezoo.models.rankers.iarnn:IARNNWord
base: ranking/wikiqa
