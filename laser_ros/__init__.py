"""Camera localization on a floor map."""

# The generated `laser_ros.msg` lives in the install space, even when the source folder is first.
__path__ = __import__("pkgutil").extend_path(__path__, __name__)
