version: 1
duration_s: 0.5
ground_z: 0
gravity_m_s2: [0, 0, -9.8]
water: {density_kg_m3: 1000, surface_z: 0.1, current: [{depth_m: 0, velocity: [0, 0.1, 0]}]}
cycle:
  frames:
    turret:
      ease: smooth
      repeat: no
      keyframes:
        - {time_s: 0, position: [0, 0, 0.3], rpy_deg: [0, 0, 0]}
        - {time_s: 0.5, rpy_deg: [0, 0, 30]}
    tool:
      parent: turret
      keyframes: [{position: [0.3, 0, 0]}]
  signals:
    grip: [[0, on], [0.3, off]]
bodies:
  - {name: block, shape: {Cuboid: [0.03, 0.2, 0.02]}, pose: {position: [0.15, 0, 0.15]}}
  - {name: hand, shape: {Ball: 0.01}, frame: tool, color: [0.1, 0.2, 0.3]}
  - {name: post, shape: {Cylinder: {radius: 0.01, half_height: 0.1}}, pose: {position: [0, 0.5, 0.1]}}
cables:
  - name: lead
    points: [[0, 0, 0.3], [0.15, 0, 0.2], [0.3, 0, 0.3]]
    spacing_m: 0.04
    radius_m: 0.003
    density_kg_m: 0.04
    rigidity_nm2: 1.5e-4
    rest: straight
    frame_rate_hz: 10
    color: [0.9, 0.1, 0.1]
    obstacles: [block]
    pins: [{location: Start, name: socket}]
    grippers: [{signal: grip, link: tool, location: End, name: hand}]
    connectors: [{location: End, shape: {Ball: 0.008}, mass_kg: 0.005, name: plug}]
  - name: loom
    solver: static
    points: [[0, 0, 0.4], [0.15, 0, 0.5], [0.3, 0, 0.4]]
    spacing_m: 0.04
    frame_rate_hz: 10
    anchors:
      - {link: turret, location: Start, length_m: 0.02}
      - {link: tool, location: End, length_m: 0.02}
  - name: tether
    points: [[0, 1, 0.5], [0.3, 1, 0.3], [0.6, 1, 0.5]]
    spacing_m: 0.04
    frame_rate_hz: 10
    adaptive: {uniform_subdivisions: 6, active_joint_budget_percent: 20}
    pins: [{location: Start}, {location: End}]
