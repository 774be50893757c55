# Whether the robot is localized, and if not, why. It is latched, and sent when it changes.

# When it changed.
std_msgs/Header header

bool localized

# Empty while localized. Else ambiguous, imprecise, poor_fit or conflict, as in Hypotheses, or the
# node's state where it has no answer: inactive, waiting, searching or error.
string reason

# The same for a person, with the cure.
string message

# The hand-over's state, such as seeded or disagreeing. Empty if there is none.
string hand_over
