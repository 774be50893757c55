# Every parameter of laser_localizer, at its default. They are read once, at start.
/**:
  ros__parameters:
    # A Nav2 map's YAML file. If empty, the map comes from the topic `map`.
    map: ""
    # The frame of a map that is read from a file. A map from the topic names its own.
    map_frame: map

    # A folder written by `laser-ros teach` on this map. It holds its own model.
    # If empty, LASER works alone.
    site: ""
    # A file written by `laser-ros train`. If empty, the model that ships.
    model: ""
    # A folder with facebook/dinov2-small's model.safetensors, for a robot that is offline.
    # If empty, that file is downloaded once from the model hub.
    backbone: ""
    # cpu, cuda or cuda:N. If empty, CUDA if there is one.
    device: ""

    # Raw or compressed images. If empty, the only camera in the node's namespace.
    image_topic: ""
    # If empty, the CameraInfo topic beside the images.
    camera_info_topic: ""
    # A nav_msgs/Odometry topic, used only where TF has no odometry. If empty, the one
    # named `odom`, or the only one.
    odom_topic: ""

    # The frame to localize. It must lie on the floor: the camera's height above it sets the scale.
    base_frame: base_footprint
    # The odometry's fixed frame. Without odometry, each image stands alone.
    odom_frame: odom
    # Stands in for the images' frame_id, where that is missing from TF.
    camera_frame: ""
    # The axes of that frame: optical (z forward) or body (x forward).
    # auto is optical, but refuses a frame that is mounted as a body frame would be.
    camera_axes: auto
    # raw or rectified. auto is rectified if the topic is named so, as image_rect_color is.
    image_geometry: auto
