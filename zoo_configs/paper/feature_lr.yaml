# The features of Bowman et al. (2015), with function and content words in place of POS tags.
options:
  novelty: false
  stem: false
