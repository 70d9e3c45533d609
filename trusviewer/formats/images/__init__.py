"""Volumes and pictures in NIfTI, NRRD, MetaImage, PNG, JPEG and TIFF."""
