# What `explore.py` tries. Each recipe is the reference with these changes.
reference:
  encoder: sentence-transformers/all-MiniLM-L6-v2
  learning_rate: 1.0e-4
  num_train_epochs: 3
  head_rate_factor: 30
  layer_rate_decay: 1
two epochs at twice the rate: {num_train_epochs: 2, learning_rate: 2.0e-4}
head at the encoder's rate: {head_rate_factor: 1}
layer-wise rates: {layer_rate_decay: 0.7, learning_rate: 2.0e-4, head_rate_factor: 15}
steeper layer-wise rates: {layer_rate_decay: 0.55, learning_rate: 4.0e-4, head_rate_factor: 7.5}
RoBERTa: {encoder: FacebookAI/roberta-base, learning_rate: 3.0e-5}
RoBERTa, layer-wise rates:
  {encoder: FacebookAI/roberta-base, learning_rate: 6.0e-5, layer_rate_decay: 0.85, head_rate_factor: 3}
ModernBERT: {encoder: answerdotai/ModernBERT-base, learning_rate: 5.0e-5, head_rate_factor: 3}
MPNet: {encoder: sentence-transformers/all-mpnet-base-v2, learning_rate: 4.0e-5}
six epochs: {num_train_epochs: 6}
128 tokens: {max_length: 128}
from ILL2021: {method: intermediate, source_data: ill2021}
from RHMD2022: {method: intermediate, source_data: rhmd2022}
from the pooled corpora: {encoder: general}
FGM: {method: fgm}
R-Drop: {method: r_drop}
doubted labels: {method: doubted_labels}
ensemble of three: {members: 3}
RoBERTa-large:
  {encoder: FacebookAI/roberta-large, learning_rate: 3.0e-5, head_rate_factor: 10, frozen_layers: 12, num_train_epochs: 2, max_length: 128}
