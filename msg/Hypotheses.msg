# The answer for one image.

# The image's stamp and the map's frame.
std_msgs/Header header

# Whether the evidence supports acting on the first hypothesis.
bool localized

# If not, why: ambiguous, imprecise or poor_fit. Empty while localized.
string reason

# Never empty. The most probable is first.
Hypothesis[] hypotheses
