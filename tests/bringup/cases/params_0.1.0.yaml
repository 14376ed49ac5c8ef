# Every parameter, at its default. Copy this file, change it, and launch with params_file:=FILE.
#
# A launch argument overrides this file. A node's bare name holds in any namespace; `/left/policy`
# holds in that one only, and `/**` for every node. Sections for nodes that a graph lacks are left
# unused. Relative paths count from the folder that you launch in.
# The lines that are commented out have different defaults in different graphs.

policy:
  ros__parameters:
    # behavior: none    # what to run; roll in sim_roll. A real robot arms itself when given one.
    # gain: 1.0         # scales a policy's actions, 0 to 1.5; 0.4 in real and emulated
    policy: ""          # a policy file, in place of the shipped one for its task
    custom: ""          # the Python file of that policy's task or observation
    goal: ""            # what a task of your own asks for, such as height=0.1
    enable_stamped_cmd_vel: false  # cmd_vel is a TwistStamped, as Nav2 can send

ik:
  ros__parameters:
    markers: ""         # a C3D or TRC file for the behavior ik to play

sim:
  ros__parameters:
    # start: flat       # or wheel, as in sim_roll
    seed: 0             # picks the build: one random robot within the published tolerances
    world: realistic    # reference, realistic or a world file
    speed: 1.0          # of time; 0 is lock-step, as fast as it can
    estimate: false     # take joint_states and odom from the estimator
    heat_budget: 120.0  # seconds of hard work, from cold, before the servos must rest
    duration: 0.0       # robot seconds to run; 0 is until Ctrl-C
    wait_for: ""        # names of your own nodes, which must listen before it starts

hardware:
  ros__parameters:
    # calibration: ""   # a file, in place of the stored one; `defaults` in emulated
    port: ""            # the dongle's serial port; by default, the only likely one
    baud: 921600        # 460800 on weak adapters
    robot_id: 7         # as in the firmware
    arm: auto           # arm the servos at the start; auto does so if a behavior is given
    estimate: true      # false shows the commanded angles instead
    heat_budget: 120.0  # two minutes is the designers' advice; more can burn out a servo
    duration: 0.0
    wait_for: ""

emulator:
  ros__parameters:
    seed: 0
    world: realistic
    start: flat
    faults: ""          # what is wrong with it, such as drop=0.05,restart@5

estimator:
  ros__parameters:
    robot: ""           # a robot profile; every node that needs one gets this one

player:
  ros__parameters:
    bag: ""             # a rosbag2 folder, or its .mcap or .db3 file
    bag_namespace: ""   # of the robot, if the bag holds several
    speed: 1.0          # 0.01 to 5
    seek: 0.0           # the second to start from
    paused: false
    loop: false
    duration: 0.0
    wait_for: ""

cables:
  ros__parameters:
    cables: false       # show the robot's wires, coloured by bend radius
    tether: false       # show a lead from a bench supply
    harness: ""         # a harness file for those two
    scene: ""           # in cable_cell: a cable scene; by default, the example arm's

cycle:
  ros__parameters:
    play: auto          # in cable_cell: play the scene's cycle, in place of a robot

viewer:
  ros__parameters:
    port: 8080          # or the next that is free, on 127.0.0.1

recorder:
  ros__parameters:
    folder: ""          # a new folder, for a bag of the run
