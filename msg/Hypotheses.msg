# The answer for one update.

# The stamp of its image, or else its scan, and the map's frame.
std_msgs/Header header

# Whether the evidence supports acting on the first hypothesis.
bool localized

# If not, why: ambiguous, imprecise, poor_fit or conflict. Empty while localized.
string reason

# Never empty. The most probable is first.
Hypothesis[] hypotheses
