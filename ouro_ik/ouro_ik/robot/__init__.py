"""The solver on Ouro itself, and the estimate of its shape. Only this part knows the robot."""
