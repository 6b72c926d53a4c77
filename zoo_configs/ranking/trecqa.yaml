base: ranking/wikiqa
options:
  questions: clean
