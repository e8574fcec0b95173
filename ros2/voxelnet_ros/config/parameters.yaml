# They are read once, at the start. Those in comments show an example, and otherwise are as the model has them.
/**:
  ros__parameters:
    model: shipped                      # or the path of a .safetensors file
    use_tf: true                        # with poses from tf, velocities are over the ground
    max_unseen: 2.0                     # seconds for which a hidden object keeps its id
    # world: odom                       # tf's fixed frame; by default odom, or else the root of the tree
    # classes: [Car, Pedestrian]
    # min_score: 0.4
    # area: [-40.0, -40.0, 40.0, 40.0]  # the least x and y to look at, then the greatest
    # sensor: auto                      # or fixed, to keep the model's own mounting
    # sensor_height: 1.8                # metres above the ground
    # sensor_rotation: [0.0, 0.0, 90.0] # roll, pitch and yaw, in degrees
    # intensity_field: reflectivity
    # intensity_scale: 255.0            # of the brightest return; or none
    # threads: 2
    # memory: 256M
    # device: cpu
    # precision: f32
