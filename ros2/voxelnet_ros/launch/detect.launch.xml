<launch>
  <arg name="points" default="points" description="The topic of sensor_msgs/PointCloud2"/>
  <arg name="parameters" default="$(find-pkg-share voxelnet_ros)/config/parameters.yaml" description="A file of the node's parameters"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>

  <node pkg="voxelnet_ros" exec="detect" name="voxelnet" output="screen">
    <param from="$(var parameters)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="points" to="$(var points)"/>
  </node>
</launch>
