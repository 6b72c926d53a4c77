base: paper/ranking/wikiqa
