"""The functions of `cuda` that stand for the hardware's registers and instructions."""
