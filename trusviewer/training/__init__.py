"""What the programs in trainers/ share: data sets, splits, augmentation and the loop."""
