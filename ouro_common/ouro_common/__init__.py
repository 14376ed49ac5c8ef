"""What Ouro's packages share that knows neither the robot nor ROS."""
