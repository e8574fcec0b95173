from setuptools import setup

setup(
    name="voxelnet_ros",
    version="0.2.0",
    packages=["voxelnet_ros"],
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/voxelnet_ros"]),
        ("share/voxelnet_ros", ["package.xml"]),
        ("share/voxelnet_ros/launch", ["launch/detect.launch.xml"]),
        ("share/voxelnet_ros/config", ["config/parameters.yaml"]),
    ],
    entry_points={"console_scripts": ["detect = voxelnet_ros.node:main"]},
)
