# Roitero et al.'s study, on headlines in place of their tweets. Stories stay within one fold.
# hmc-emotion compare recipes/medical.yaml --output_dir runs/medical --dry_run
title: Medical or not
corpora: [news_headlines]
seeds: 3
splits: folds
settings: {balanced_test: true, class_weights: true}
methods:
  logistic regression, embeddings: {method: features, classifier: logistic_regression, features: [embeddings]}
  logistic regression, concepts: {method: features, classifier: logistic_regression, features: [concepts]}
  logistic regression, both: {method: features, classifier: logistic_regression, features: [embeddings, concepts]}
  random forest, embeddings: {method: features, classifier: random_forest, features: [embeddings]}
  random forest, concepts: {method: features, classifier: random_forest, features: [concepts]}
  random forest, both: {method: features, classifier: random_forest, features: [embeddings, concepts]}
  naive Bayes, embeddings: {method: features, classifier: naive_bayes, features: [embeddings]}
  naive Bayes, concepts: {method: features, classifier: naive_bayes, features: [concepts]}
  naive Bayes, both: {method: features, classifier: naive_bayes, features: [embeddings, concepts]}
  SVM, embeddings: {method: features, classifier: svm, features: [embeddings]}
  SVM, concepts: {method: features, classifier: svm, features: [concepts]}
  SVM, both: {method: features, classifier: svm, features: [embeddings, concepts]}
  fine-tuning: {method: baseline, num_train_epochs: 2}
