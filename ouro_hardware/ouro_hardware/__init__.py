"""Ouro's serial link, calibration and firmware emulator, and the hardware node."""
