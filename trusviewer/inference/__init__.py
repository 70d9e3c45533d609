"""Model cards, pre- and post-processing, segmentation, core scoring and relevancy."""
