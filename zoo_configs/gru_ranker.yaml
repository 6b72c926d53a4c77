task: ranking
summary: One BiGRU for question and answer, without attention (Wang et al. 2016)
builder: rtezoo.models.rankers.iarnn:GRURanker
base: ranking/wikiqa
