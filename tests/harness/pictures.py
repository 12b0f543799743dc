"""Reads back what pbdctl has drawn."""

import re
from xml.etree import ElementTree

import numpy as np
from PIL import Image

SIDE, MARGIN, AFTER_TREE, SHADES = 1000, 20, 320, 253
STOPS = np.array([[16, 18, 66], [42, 78, 150], [38, 148, 150], [134, 204, 104], [250, 228, 60]])


def shades(path, shape, left=MARGIN):
    """The place of each cell of a PNG heat map on its scale. SHADES is a missing one."""
    stop, past = np.divmod(4 * np.arange(SHADES)[:, None], SHADES)
    scale = (STOPS[stop[:, 0]] * (SHADES - past) + STOPS[stop[:, 0] + 1] * past) // SHADES
    codes = np.vstack([scale, [200] * 3]) @ [65536, 256, 1]
    centres = [
        start + (2 * np.arange(n) + 1) * SIDE // (2 * n)
        for start, n in zip([MARGIN, left], shape, strict=True)
    ]
    found = np.asarray(Image.open(path).convert("RGB"))[np.ix_(*centres)] @ [65536, 256, 1]
    assert np.isin(found, codes).all()
    order = codes.argsort()
    return order[np.searchsorted(codes[order], found)]


def texts(path):
    return [text.text for text in ElementTree.parse(path).findall("{*}text")]


def outlines(path, command):
    """The points and the element of each path of an SVG that uses this command."""
    return [
        (np.array(re.findall(r"-?[\d.]+", each.get("d")), float).reshape(-1, 2), each)
        for each in ElementTree.parse(path).findall(".//{*}path")
        if command in each.get("d")
    ]


def lines(path, count):
    """The lines through so many points."""
    return [points for points, _ in outlines(path, "L") if len(points) == count]


def dots(path):
    """The centre and the colour of each dot."""
    return [
        ((points.min(0) + points.max(0)) / 2, each.get("fill") or each.get("style"))
        for points, each in outlines(path, "C")
    ]
