cmake_minimum_required(VERSION 3.16)
project(laser_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Hypotheses.msg
  msg/Hypothesis.msg
  msg/PosteriorGrid.msg
  msg/Status.msg
  DEPENDENCIES geometry_msgs nav_msgs std_msgs
)

# The generated messages are already the Python package `laser_ros`, which rules out
# ament_python_install_package. The sources join them, beside the generated __init__.py.
ament_get_python_install_dir(python_dir)
install(DIRECTORY laser_ros/ DESTINATION ${python_dir}/${PROJECT_NAME}
  PATTERN "__pycache__" EXCLUDE
  PATTERN "*.pyc" EXCLUDE
  PATTERN "laser_ros/__init__.py" EXCLUDE
)
install(PROGRAMS scripts/laser_localizer scripts/play_bag DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
