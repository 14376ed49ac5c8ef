# A person's markers on the Unitree G1 with 29 joints, from its URDF or MJCF (not shipped):
#
#   ouro ik solve g1_29dof_rev_1_0.urdf walk.c3d --mapping examples/ik/g1.yaml --bag walk_bag
#
# Each handle sits where its marker would on a person of the robot's size. The names are those of
# Vicon's Plug-in Gait; `labels` adds its older form, OpenSim's example set, and our own example.
version: 1
base: floating

pose:  # standing with soft knees and hanging arms
  left_hip_pitch_joint: -0.1
  left_knee_joint: 0.2
  left_ankle_pitch_joint: -0.1
  left_shoulder_roll_joint: 0.2
  left_elbow_joint: 1.2
  right_hip_pitch_joint: -0.1
  right_knee_joint: 0.2
  right_ankle_pitch_joint: -0.1
  right_shoulder_roll_joint: -0.2
  right_elbow_joint: 1.2
rest: 0.0005

scale_by: [[LASI, LHEE], [RASI, RHEE]]

handles:
  LASI: {link: pelvis, at: [0.06, 0.09, -0.035], labels: [LFWT, L.ASIS, L_HIPFRONT]}
  LPSI: {link: pelvis, at: [-0.07, 0.06, -0.015], labels: [LBWT, L_HIPBACK]}
  LSHO: {link: torso_link, at: [0, 0.14, 0.265], labels: [L.Acromium, L_SHOULDER], scaled_from: LASI}
  LELB: {link: left_elbow_link, at: [0, 0.03, 0], labels: [L.Elbow, L_ELBOW], scaled_from: LSHO}
  LWRA: {link: left_wrist_pitch_link, at: [0.02, 0, 0.025], labels: [L.Wrist.Lat, L_THUMBSIDE], scaled_from: LELB}
  LWRB: {link: left_wrist_pitch_link, at: [0.02, 0, -0.025], labels: [L.Wrist.Med, L_WRIST], scaled_from: LELB}
  LKNE: {link: left_knee_link, at: [0, 0.03, 0], labels: [L.Knee.Lat, L_KNEE]}
  LANK: {link: left_ankle_pitch_link, at: [0, 0.03, 0.025], labels: [L.Ankle.Lat, L_ANKLE]}
  LHEE: {link: left_ankle_roll_link, at: [-0.055, 0, 0], labels: [L.Heel, L_HEEL]}
  LTOE: {link: left_ankle_roll_link, at: [0.12, 0, -0.01], labels: [L.Toe.Tip, L_TOE]}
  RASI: {link: pelvis, at: [0.06, -0.09, -0.035], labels: [RFWT, R.ASIS, R_HIPFRONT]}
  RPSI: {link: pelvis, at: [-0.07, -0.06, -0.015], labels: [RBWT, R_HIPBACK]}
  RSHO: {link: torso_link, at: [0, -0.14, 0.265], labels: [R.Acromium, R_SHOULDER], scaled_from: RASI}
  RELB: {link: right_elbow_link, at: [0, -0.03, 0], labels: [R.Elbow, R_ELBOW], scaled_from: RSHO}
  RWRA: {link: right_wrist_pitch_link, at: [0.02, 0, 0.025], labels: [R.Wrist.Lat, R_THUMBSIDE], scaled_from: RELB}
  RWRB: {link: right_wrist_pitch_link, at: [0.02, 0, -0.025], labels: [R.Wrist.Med, R_WRIST], scaled_from: RELB}
  RKNE: {link: right_knee_link, at: [0, -0.03, 0], labels: [R.Knee.Lat, R_KNEE]}
  RANK: {link: right_ankle_pitch_link, at: [0, -0.03, 0.025], labels: [R.Ankle.Lat, R_ANKLE]}
  RHEE: {link: right_ankle_roll_link, at: [-0.055, 0, 0], labels: [R.Heel, R_HEEL]}
  RTOE: {link: right_ankle_roll_link, at: [0.12, 0, -0.01], labels: [R.Toe.Tip, R_TOE]}
  SACR: {link: pelvis, at: [-0.085, 0, -0.02], labels: [V.Sacral]}

orientations:
  - {link: torso_link, from: [RSHO], to: [LSHO]}
  - {link: left_ankle_roll_link, from: [LHEE], to: [LTOE], weight: 0.02}
  - {link: right_ankle_roll_link, from: [RHEE], to: [RTOE], weight: 0.02}

feet:
  - {link: left_ankle_roll_link, heel: [-0.066, 0, -0.035], toe: [0.142, 0, -0.035], width: 0.07}
  - {link: right_ankle_roll_link, heel: [-0.066, 0, -0.035], toe: [0.142, 0, -0.035], width: 0.07}
