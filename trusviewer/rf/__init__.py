"""Radio-frequency signal processing: B-mode and the ROI grid."""
