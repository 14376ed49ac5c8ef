task: roll
seed: [0, 1, 2]
learning_rate: [0.0003, 0.001]
robot: [null, heavy_robot.json]   # null is the default
