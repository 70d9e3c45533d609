"""Makes DICOM files as scanners write them."""

import io

import numpy as np
from PIL import Image
from pydicom import dcmwrite, encaps, uid
from pydicom.dataset import Dataset, FileMetaDataset


def item(**fields):
    dataset = Dataset()
    for keyword, value in fields.items():
        setattr(dataset, keyword, value)
    return dataset


def region(box, cm, cm_down=None, spatial=1, units=3):
    corners = zip(("MinX0", "MinY0", "MaxX1", "MaxY1"), box, strict=True)
    return item(
        RegionSpatialFormat=spatial,
        PhysicalUnitsXDirection=units,
        PhysicalUnitsYDirection=3,
        PhysicalDeltaX=cm,
        PhysicalDeltaY=cm_down or cm,
        **{f"RegionLocation{name}": value for name, value in corners},
    )


def ultrasound(frames, photometric="MONOCHROME2", **fields):
    """`frames` is [time, row, column], with colour last if there is any."""
    bits, colour = 8 * frames.itemsize, frames.ndim == 4
    defaults = {
        "SOPClassUID": uid.UltrasoundMultiFrameImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": "1.2.3.4",
        "Modality": "US",
        "PatientName": "Secret^Name",
        "PatientID": "SECRET-ID",
        "NumberOfFrames": len(frames),
        "Rows": frames.shape[1],
        "Columns": frames.shape[2],
        "SamplesPerPixel": 3 if colour else 1,
        "PhotometricInterpretation": photometric,
        "BitsAllocated": bits,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": 0,
        **({"PlanarConfiguration": 0} if colour else {}),
    }
    dataset = item(**defaults | fields)
    dataset.add_new("PixelData", "OB" if bits == 8 else "OW", frames.tobytes())
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def save(path, dataset, syntax=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.file_meta.TransferSyntaxUID = syntax or dataset.file_meta.TransferSyntaxUID
    dcmwrite(path, dataset, enforce_file_format=True)
    return path


def save_as_syntax(path, frames, syntax, photometric="MONOCHROME2"):
    dataset = ultrasound(frames, photometric)
    if syntax in (uid.RLELossless, uid.JPEGLSLossless):
        dataset.compress(syntax)
    elif syntax.is_compressed:
        streams = [_encode(frame, syntax) for frame in frames]
        dataset.add_new("PixelData", "OB", encaps.encapsulate(streams))
    elif not syntax.is_little_endian:
        dataset.PixelData = frames.astype(frames.dtype.newbyteorder(">")).tobytes()
    return save(path, dataset, syntax)


def _encode(frame, syntax):
    if syntax == uid.JPEGLosslessSV1:
        return _lossless_jpeg(frame)
    stream = io.BytesIO()
    if syntax == uid.JPEG2000Lossless:
        Image.fromarray(frame).save(stream, "JPEG2000", no_jp2=True)
    else:
        Image.fromarray(frame).save(stream, "JPEG", quality=100, subsampling=0)
    return stream.getvalue()


def _lossless_jpeg(frame):
    """8-bit grey with the first predictor, and a flat 5-bit code for each size of difference."""
    values = frame.astype(int)
    predicted = np.c_[np.r_[128, values[:-1, 0]], values[:, :-1]]
    bits = ""
    for difference in (values - predicted).ravel().tolist():
        size = abs(difference).bit_length()
        extra = difference if difference > 0 else difference + 2**size - 1
        bits += f"{size:05b}" + (f"{extra:0{size}b}" if size else "")
    bits += "1" * (-len(bits) % 8)
    body = int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\x00")
    rows, columns = (side.to_bytes(2, "big") for side in frame.shape)
    start = b"\xff\xd8\xff\xc3\x00\x0b\x08" + rows + columns + b"\x01\x01\x11\x00"
    table = b"\xff\xc4\x00\x1c\x00" + bytes([0, 0, 0, 0, 9] + [0] * 11 + list(range(9)))
    return start + table + b"\xff\xda\x00\x08\x01\x01\x00\x01\x00\x00" + body + b"\xff\xd9"


def artemis(voxels, **fields):
    return ultrasound(voxels, Manufacturer="Eigen", ManufacturerModelName="Artemis", **fields)


def series(folder, volume, **fields):
    """One file a slice, with no ending, and named in an order that is not the slices'."""
    grid, datasets = volume.grid, []
    for z, plane in enumerate(volume.voxels_zyx):
        dataset = ultrasound(
            plane[None],
            SOPClassUID=uid.UltrasoundImageStorage,
            ImagePositionPatient=grid.point_lps((0, 0, z)).round(6).tolist(),
            ImageOrientationPatient=np.round(grid.axes_lps[:2], 9).ravel().tolist(),
            PixelSpacing=[grid.step_xyz[1], grid.step_xyz[0]],
            SliceThickness=grid.step_xyz[2],
            **fields,
        )
        del dataset.NumberOfFrames
        save(folder / f"IM{z * 7 % 13:02d}", dataset)
        datasets.append(dataset)
    return datasets
