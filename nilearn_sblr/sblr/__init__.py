"""Symmetric bilinear regression: estimators → path → solver → kernels."""
