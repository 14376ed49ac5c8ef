# A kilometre of tether in 2,000 joints, from a heaving ship down to a vehicle that turns and drags
# it over the seabed, in a current that weakens with depth.
duration_s: 120
water:
  surface_z: 0
  seabed_z: -300
  seabed_friction: 0.6
  current:
    - {depth_m: 0, velocity: [0, 0.3, 0]}
    - {depth_m: 300, velocity: [0, 0.05, 0]}
cycle:
  frames:
    course:
      ease: spline
      keyframes:
        - {time_s: 0, position: [0, 0, 0]}
        - {time_s: 120, position: [12, 0, 0]}
    ship:                      # Heaves 1 m, crest to trough, every 8 s.
      parent: course
      ease: smooth
      repeat: true
      keyframes:
        - {time_s: 0, position: [0, 0, 3.0]}
        - {time_s: 4, position: [0, 0, 4.0]}
        - {time_s: 8, position: [0, 0, 3.0]}
    vehicle:
      ease: spline
      keyframes:
        - {time_s: 0, position: [860, 0, -295], rpy_deg: [0, 0, 0]}
        - {time_s: 40, position: [878, 5, -295], rpy_deg: [0, 0, 30]}
        - {time_s: 80, position: [890, 32, -295], rpy_deg: [0, 0, 70]}
        - {time_s: 120, position: [895, 62, -295], rpy_deg: [0, 0, 90]}
bodies:
  - {name: ship, shape: {Cuboid: [20, 5, 3]}, pose: {position: [-20, 0, -2]}, color: [0.6, 0.1, 0.05]}
  - {name: vehicle, shape: {Cuboid: [1.5, 1, 0.8]}, pose: {position: [0, 0, -0.8]}, color: [0.9, 0.7, 0]}
cables:
  - name: tether
    points: [[0, 0, 3], [100, 0, -165], [276.85, 0, -299.99], [840, 0, -299.99], [860, 0, -295]]
    spacing_m: 0.5
    radius_m: 0.01
    density_kg_m: 0.6
    rigidity_nm2: 2.0
    axial_stiffness_n: 2.0e+6
    rest: straight
    color: [0.9, 0.7, 0]
    preroll_s: 10
    frame_rate_hz: 10
    anchors:
      - {name: ship, link: ship, location: Start}
      - {name: vehicle, link: vehicle, location: End}
    adaptive: true
