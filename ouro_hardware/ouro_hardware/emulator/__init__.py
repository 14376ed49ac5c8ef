"""The robot's firmware and its dongle, emulated around any backend."""
