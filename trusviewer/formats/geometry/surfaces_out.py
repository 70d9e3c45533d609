"""Writes a surface as binary STL or PLY, in LPS millimetres, and says so as 3D Slicer expects."""

from pathlib import Path

import numpy as np

from trusviewer.domain.surface import Surface
from trusviewer.formats.atomic import replacing
from trusviewer.formats.geometry.stl import TRIANGLE, UNORIENTED

SURFACE_ENDINGS = (".stl", ".ply")


def write_surface(path: Path, surface: Surface, remark: str = "") -> None:
    """Write STL or PLY by the path's ending, with the triangles wound to face outward."""
    vertices, triangles = surface.vertices_lps, surface.triangles
    a, b, c = (vertices - vertices.mean(axis=0))[triangles.T]
    triangles = triangles if (a * np.cross(b, c)).sum() >= 0 else triangles[:, ::-1]
    note = f"TRUS Viewer SPACE=LPS {'' if surface.oriented else UNORIENTED} {remark}".strip()
    with replacing(path) as scratch:
        scratch.write_bytes(
            (_ply if path.suffix.lower() == ".ply" else _stl)(Surface(vertices, triangles), note)
        )


def _stl(surface: Surface, note: str) -> bytes:
    records = np.zeros(len(surface.triangles), TRIANGLE)
    records["corners"] = corners = surface.vertices_lps[surface.triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    records["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
    return note.encode().ljust(80)[:80] + len(records).to_bytes(4, "little") + records.tobytes()


def _ply(surface: Surface, note: str) -> bytes:
    faces = np.zeros(len(surface.triangles), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, surface.triangles
    header = (
        f"ply\nformat binary_little_endian 1.0\ncomment {note}\n"
        f"element vertex {len(surface.vertices_lps)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    return header.encode() + surface.vertices_lps.astype("<f4").tobytes() + faces.tobytes()
