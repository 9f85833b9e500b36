# The labels of each corpus, as the ready models name them. They train on the first two alone.
rhmd2022:
  health: personal
  non-health: discussion
ill2021:
  positive: personal
  negative: [discussion, figurative]
phm2017:
  self-mention: personal
  other-mention: personal
  awareness: discussion
  non-health: figurative
flu2013:
  infection: personal
  awareness: [discussion, figurative]
hmc2019:
  health: personal
  other: discussion
demo:
  health: personal
  news: discussion
# Posts that mention no illness: all that matters is that they are not taken for reports.
model_written_posts.tsv:
  unrelated: [discussion, figurative]
model_written_multilingual_posts.tsv:
  unrelated: [discussion, figurative]
