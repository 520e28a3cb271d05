"""DualVC's sizes."""

from affetto_models.config import Config


class Sizes(Config):
    recogniser_width: int
    recogniser_blocks: int
    bottleneck: int
    bank_kernels: tuple[int, ...]
    highways: int
    decoder_width: int
    decoder_blocks: int
    autoregressive_width: int


class DualVcConfig(Config):
    sizes: Sizes
    voices: tuple[str, ...]


SIZES = {
    "compact": Sizes(
        recogniser_width=224,
        recogniser_blocks=7,
        bottleneck=128,
        bank_kernels=(3, 5, 9),
        highways=2,
        decoder_width=192,
        decoder_blocks=3,
        autoregressive_width=96,
    ),
    # The paper gives no sizes; these are those of Tacotron's CBHG, behind a larger recogniser.
    "paper": Sizes(
        recogniser_width=512,
        recogniser_blocks=12,
        bottleneck=256,
        bank_kernels=(3, 5, 7, 9, 11, 13, 15, 17),
        highways=4,
        decoder_width=512,
        decoder_blocks=5,
        autoregressive_width=256,
    ),
}
