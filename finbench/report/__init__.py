"""The HTML report: typed results in, one self-contained page out. It computes no statistic."""
