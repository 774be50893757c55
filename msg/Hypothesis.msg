# One place where the robot may be: a mode of the belief.

# The base in the map. The covariance is of this mode alone, over x, y and yaw.
geometry_msgs/PoseWithCovariance pose

# The probability that this is the place.
float64 probability

# What gave the pose: LASER, a taught site's scene coordinates or its landmarks, a scan match,
# or the last pose.
string STAGE_LASER="laser"
string STAGE_SCR="scr"
string STAGE_LANDMARKS="landmarks"
string STAGE_SCAN="scan"
string STAGE_MEMORY="memory"
string stage

# Its floor: the index among the node's maps, and that map's path as given (empty for the topic's).
uint32 floor
string map
