# The whole belief over the base's x, y and heading.

# The image's stamp and the map's frame.
std_msgs/Header header

# The grid's size, cell size and origin, as in an OccupancyGrid. They need not be the map's.
nav_msgs/MapMetaData info

# Heading k is a yaw of 2 pi k / headings in the map's frame.
uint32 headings

# Sums to 1. The index is (heading * info.height + row) * info.width + column.
float32[] probability
