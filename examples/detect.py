"""Prints each object that the shipped model finds in a point cloud file:  python3 detect.py SCAN"""

import sys

import voxelnet

if len(sys.argv) != 2:
    sys.exit(__doc__)

points = voxelnet.read_cloud(sys.argv[1])
found = voxelnet.Detector().detect(points)

for label, score, (x, y, z, length, width, height, yaw) in zip(found.labels, found.scores, found.boxes):
    print(f"{label} {score:.2f} at {x:.2f} {y:.2f} {z:.2f}, {length:.2f} x {width:.2f} x {height:.2f} m, yaw {yaw:.2f}")
