task: ranking
summary: Attention over the answer's BiGRU states (Wang et al. 2016)
builder: rtezoo.models.rankers.iarnn:OARNN
base: ranking/wikiqa
