# Every parameter of laser_localizer, at its default. They are read once, at start.
/**:
  ros__parameters:
    # A Nav2 map's YAML file or a GeoJSON plan, or a list of them for several floors.
    # If empty, the map comes from the topic `map`.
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
    # The most views, of a panorama or of several cameras, that one update uses. 0 is all.
    most_views: 0
    # The standard deviation of odometry's position after driving 1 m, in metres, and of its
    # heading after turning 1 rad, in radians. The defaults suit mediocre wheel odometry.
    odom_linear_noise: 0.05
    odom_angular_noise: 0.04

    # The file that keeps the last verified pose over a restart, or off.
    # If empty, $ROS_HOME/laser_ros/NAMESPACE/last_pose.json.
    memory: ""
    # Where the robot may start, such as its dock: "x, y, yaw", in metres and radians.
    initial_pose: ""

    # Any of camera, scan and depth, as in "camera,scan". If empty, all that there are.
    sensors: ""
    # A sensor_msgs/LaserScan topic, or a list. If empty, the one named `scan`, or else all.
    scan_topic: ""
    # Depth images: 16UC1, 32FC1 or compressedDepth. If empty, the first that has a CameraInfo.
    depth_topic: ""
    # If empty, the CameraInfo topic beside the depth images.
    depth_info_topic: ""

    # Raw or compressed images. If empty, the only camera in the node's namespace.
    # For several cameras give a list. camera_info_topic, camera_frame, camera_axes and
    # image_geometry then take lists in the same order.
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
    # raw, rectified or equirectangular. auto is rectified if the topic is named so, as
    # image_rect_color is.
    image_geometry: auto

    # Whether the node configures and activates itself. Set it to false under a lifecycle manager.
    autostart: true
    # Seconds between answers while the robot is parked, or once a filter has the pose.
    # 0 answers as fast as it can.
    watch_period: 1.0
    # The number of poses on ~/particles.
    particles: 500

    # Whether to seed a filter on `initialpose`.
    seed: true
    # The filter's PoseWithCovarianceStamped. If empty, its `amcl_pose` or `pose`.
    filter_topic: ""
    # How many seeds to send, and how many seconds to give the filter to take each.
    seed_attempts: 5
    seed_timeout: 3.0
    # Seconds for which confident fixes must contradict the filter before that is reported.
    disagreement_time: 10.0
    # Whether to seed the filter again then.
    reseed: false

    # Whether the robot turns on the spot, once round at most, until it is localized.
    look_around: false
    # Where those commands go. They are Twist or TwistStamped, as the topic's subscriber is.
    cmd_vel_topic: cmd_vel
    # It does not turn while a lidar shows anything nearer than this, in metres from the lidar.
    look_around_clearance: 0.4

    # The launch file's bag:= sets this, so that the bag's end is not reported as a fault.
    plays_bag: false

    # Whether to publish map -> odom, on a robot with no other localizer. It then seeds nothing.
    publish_tf: false
    # Seconds by which that transform is dated ahead of the odometry.
    transform_tolerance: 0.5
