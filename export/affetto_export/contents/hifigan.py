"""The vocoder's int8 layers."""

from affetto_export.int8 import Layers

# The inverse transforms stay in fp32, since their spectra span more than 8 bits hold.
LAYERS = Layers(r"vocoder\.(stages|post)|(pulse|noise)_dft", r"vocoder\.pre")
INT8 = {"hifigan": LAYERS}
