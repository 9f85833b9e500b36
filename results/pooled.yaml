# Every post is tested once, so the scores are good to about a point.
# hmc-emotion compare results/pooled.yaml --output_dir results/pooled
title: Cross-validation over all posts
corpora: [flu2013, phm2017]
seeds: 5
splits: folds
methods:
  defaults: {method: baseline}
