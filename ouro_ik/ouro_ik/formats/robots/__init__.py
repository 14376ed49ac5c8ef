"""Other people's robots: URDF and MJCF models, mapping files, and the bag that rviz plays."""
