"""Prints each object that the shipped model finds in a KITTI scan:  python3 detect.py SCAN.bin"""

import sys

import numpy as np

import voxelnet

if len(sys.argv) != 2:
    sys.exit(__doc__)

points = np.fromfile(sys.argv[1], dtype=np.float32).reshape(-1, 4)
found = voxelnet.Detector().detect(points)

for label, score, (x, y, z, length, width, height, yaw) in zip(found.labels, found.scores, found.boxes):
    print(f"{label} {score:.2f} at {x:.2f} {y:.2f} {z:.2f}, {length:.2f} x {width:.2f} x {height:.2f} m, yaw {yaw:.2f}")
