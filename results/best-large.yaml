# hmc-emotion compare results/best-large.yaml --output_dir results/best-large
title: The best recipe on the two large corpora
corpora: [rhmd2022, ill2021]
seeds: 1
methods:
  best: {method: baseline, preset: best}
