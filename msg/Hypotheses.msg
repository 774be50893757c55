# The answer for one image.

# The image's stamp and the map's frame.
std_msgs/Header header

# Whether the evidence supports acting on the first hypothesis.
bool localized

# Never empty. The most probable is first.
Hypothesis[] hypotheses
