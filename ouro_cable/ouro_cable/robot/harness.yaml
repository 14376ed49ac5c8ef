# Ouro's wiring. Get a copy to edit with: ouro cable harness --template my_harness.yaml
#
# Places are in millimetres, in a link's frame: x runs from its rear hinge toward the head, y along
# the hinge, and z out of the back. A wire is clamped at each tie and is free between them.
version: 1

# For each joint crossed, over the straight line between ties with the robot flat. A joint that is
# not named gets 15. These are what `ouro cable harness` advises for the act: less drags far more.
slack_mm: {j4: 30, j5: 27, j6: 30, j8: 21}

# Silicone wire. The diameters are one vendor's; mass and rigidity are estimates. If the strands
# stick to each other, a wire is 20 to 70 times stiffer: that changes its torque, not its radius.
gauges:
  22 AWG: {diameter_mm: 1.7, mass_g_m: 4.9, rigidity_nm2: 1.6e-5}
  26 AWG: {diameter_mm: 1.5, mass_g_m: 3.2, rigidity_nm2: 8.0e-6}
  28 AWG: {diameter_mm: 1.2, mass_g_m: 1.9, rigidity_nm2: 4.0e-6}

# The routes follow BuildRobotz's design. Where on a board or pack a wire ends is assumed.
wires:
  - name: battery
    gauge: 22 AWG
    count: 2
    battery_mm: [6.6, -13, 15.5] # It starts on the top of the pack, wherever the profile puts that.
    ties:
      - {link: s4, at_mm: [33.8, -28.5, 10.6], length_mm: 12.4} # Tape.
      - {link: s5, at_mm: [19, -31.7, 10.6]} # The power board.

  - name: signals 28 # From the ESP32 to the power board.
    gauge: 28 AWG
    count: 13
    ties:
      - {link: s4, at_mm: [39.1, 8, 13.1]}
      - {link: s5, at_mm: [19, 8, 10.6]}
  - name: signals 26
    gauge: 26 AWG
    count: 2
    ties:
      - {link: s4, at_mm: [39.1, -10, 13.1]}
      - {link: s5, at_mm: [19, -10, 10.6]}

  - name: head # To the head's IMU. The design gives no ties; those on s6 and s7 are assumed.
    gauge: 26 AWG
    count: 5
    ties:
      - {link: s5, at_mm: [39.5, -15, 10.6]}
      - {link: s6, at_mm: [32, -15, 10], length_mm: 4}
      - {link: s7, at_mm: [32, -15, 10], length_mm: 4}
      - {link: s8, at_mm: [22, -15, 11]}

  # The leads run through the guides and down into the header on s5. That of servo 6 crosses no
  # joint. `&name` marks something, `*name` repeats it, and `<<` repeats a mapping's keys.
  - &lead
    name: servo 1
    gauge: 28 AWG
    count: 3
    ribbon: true
    ties:
      - {link: s0, at_mm: [32, 28, 9.75], length_mm: 4}
      - &guide1 {link: s1, at_mm: [32, 28, 9.75], length_mm: 4}
      - &guide2 {link: s2, at_mm: [32, 28, 9.75], length_mm: 4}
      - &guide3 {link: s3, at_mm: [32, 28, 9.75], length_mm: 4}
      - &guide4 {link: s4, at_mm: [32, 28, 9.75], length_mm: 4}
      - &header {link: s5, at_mm: [29, 28, 28], heading: [0, 0, -1]}
  - {<<: *lead, name: servo 2, ties: [*guide1, *guide2, *guide3, *guide4, *header]}
  - {<<: *lead, name: servo 3, ties: [*guide2, *guide3, *guide4, *header]}
  - {<<: *lead, name: servo 4, ties: [*guide3, *guide4, *header]}
  - {<<: *lead, name: servo 5, ties: [*guide4, *header]}
  - <<: *lead
    name: servo 7
    ties:
      - &guide6 {link: s6, at_mm: [32, 28, 9.75], length_mm: 4}
      - *header
  - <<: *lead
    name: servo 8
    ties:
      - {link: s7, at_mm: [32, 28, 9.75], length_mm: 4}
      - *guide6
      - *header

# A twin lead from a bench supply, for tether:=true. All of it is assumed.
tether:
  gauge: {diameter_mm: 3.4, mass_g_m: 9.8, rigidity_nm2: 3.2e-5}
  length_m: 1.5
  link: s5
  at_mm: [29, -42, 15]
  supply_m: [0, -0.6, 0.1] # From where the robot starts, in the axes of odom.
  spacing_mm: 25
  adaptive: false
