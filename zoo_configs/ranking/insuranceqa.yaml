base: ranking/wikiqa
