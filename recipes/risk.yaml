# Aragón et al.'s method, its two baselines and a neural scorer, on whole histories.
# hmc-emotion compare recipes/risk.yaml --output_dir runs/risk --dry_run
title: Signs of risk in users' histories
corpora: [cssrs500]
seeds: 5
splits: folds
methods:
  bag of words: {method: bose, bag: words}
  bag of emotions: {method: bose, bag: emotions}
  bag of sub-emotions: {method: bose}
  fine-tuning: {method: baseline, num_train_epochs: 1}
