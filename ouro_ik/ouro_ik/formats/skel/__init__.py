"""The `.skel` format for skeletons."""
