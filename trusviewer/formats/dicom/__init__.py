"""DICOM. Geometry is read with pydicom: ITK reports 1 mm for most ultrasound, without a warning."""
