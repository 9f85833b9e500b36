# hmc-emotion compare results/best-small.yaml --output_dir results/best-small
title: The best recipe on the two small corpora
corpora: [flu2013, phm2017]
seeds: 3
methods:
  defaults: {method: baseline}
  best: {method: baseline, preset: best}
