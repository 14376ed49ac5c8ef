# Every parameter, at its default. Copy this file, change it, and launch with params_file:=FILE.
#
# A launch argument overrides this file. A node's bare name holds in any namespace; `/left/policy`
# holds in that one only, and `/**` for every node. Sections for nodes that a graph lacks are left
# unused. Relative paths count from the folder that you launch in.
# A line is commented out if it has no default, or if its default differs between graphs.
#
# docs/make_options.py writes the shipped file.

policy:
  ros__parameters:
    # behavior: none   # what the robot does
    # gain: N          # scales a policy's actions, in place of the robot's own gain (a number from 0 to 1.5)
    policy: ""         # a policy, in place of the shipped one for its task
    custom: ""         # the Python file of that policy's task or observation
    goal: ""           # what your own task asks for, such as height=0.1
    enable_stamped_cmd_vel: false  # ignored: either type is followed

ik:
  ros__parameters:
    markers: ""        # a C3D or TRC file for the behavior ik

sim:
  ros__parameters:
    heat_budget: 120   # seconds of hard work from cold, before the servos must rest (a number from 1 up)
    seed: 0            # picks the build (a whole number from 0 to 4294967295)
    world: realistic   # the simulated world (reference, realistic, realistic-1, sill, rug, ramp, steep-ramp, step, step-down, wall, course, everything or a file)
    # start: flat      # the starting pose (one of flat, wheel, back, side)
    speed: 1           # a multiple of real time; 0 is as fast as it can (a number from 0 up)
    robot: ""          # a robot profile, laid over the stored one
    estimate: false    # take joint_states and odom from the estimator
    wait_for: ""       # your own nodes, which must listen before the start
    duration: 0        # robot seconds to run; 0 sets no limit (a number from 0 up)

hardware:
  ros__parameters:
    heat_budget: 120   # seconds of hard work from cold, before the servos must rest (a number from 1 up)
    port: ""           # the dongle's serial port; by default, the only likely one
    baud: 921600       # as flashed into the dongle (a whole number from 1 to 10000000)
    robot_id: 7        # as flashed into robot and dongle (a whole number from 0 to 255)
    # calibration: ""  # a calibration, in place of the stored one (defaults or a file)
    arm: auto          # arm at the start; auto does if a behavior is given
    robot: ""          # a robot profile, laid over the stored one
    estimate: true     # take joint_states and odom from the estimator
    wait_for: ""       # your own nodes, which must listen before the start
    duration: 0        # robot seconds to run; 0 sets no limit (a number from 0 up)

emulator:
  ros__parameters:
    seed: 0            # picks the build (a whole number from 0 to 4294967295)
    world: realistic   # the simulated world (reference, realistic, realistic-1, sill, rug, ramp, steep-ramp, step, step-down, wall, course, everything or a file)
    start: flat        # the starting pose (one of flat, wheel, back, side)
    faults: ""         # faults to emulate, such as drop=0.05,restart@5

player:
  ros__parameters:
    bag: ""            # a rosbag2 folder, or its .mcap or .db3 file
    bag_namespace: ""  # which robot, if the bag holds several
    speed: 1           # a multiple of real time (a number from 0.01 to 5)
    seek: 0            # the second to play from (a number from 0 up)
    paused: false      # hold the replay still
    loop: false        # start again at the end
    robot: ""          # a robot profile, laid over the stored one
    wait_for: ""       # your own nodes, which must listen before the start
    duration: 0        # robot seconds to run; 0 sets no limit (a number from 0 up)

cycle:
  ros__parameters:
    scene: ""          # a cable scene; by default, the example arm's
    play: auto         # play the scene's cycle; auto plays only the example's
    duration: 0        # robot seconds to run; 0 sets no limit (a number from 0 up)

cables:
  ros__parameters:
    cables: false      # show the robot's wires
    tether: false      # show a lead from a bench supply
    harness: ""        # a harness file for the wires and the lead

viewer:
  ros__parameters:
    port: 8080         # the page's port, or the next free one (a whole number from 1 to 65535)

recorder:
  ros__parameters:
    folder: ""         # a new folder, for a bag of the run
