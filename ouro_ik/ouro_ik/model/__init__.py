"""What is solved for: skeletons, their kinematics, and the markers that they follow."""
