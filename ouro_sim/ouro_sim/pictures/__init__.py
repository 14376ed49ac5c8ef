"""Pictures of the robot, drawn on the CPU so that no display or OpenGL is needed."""
