"""Int8 for the CPU. No scale follows a window or a batch, so that neither can change the audio."""

from typing import NamedTuple

NONE = "(?!)"


class Layers(NamedTuple):
    """A stage's int8 layers, as patterns that are searched for in the paths of their modules."""

    plain: str = NONE
    balanced: str = NONE
    """These scale each channel, which keeps 6 to 10 dB more, and costs a pass over the tensor."""
    clipped: str = NONE
    """These are balanced, and give up their rare peaks for finer steps, where hiss is the harm."""
    by_frame: str = NONE
    """These unpadded convolutions also scale each frame by its peak, which keeps quiet sounds."""
