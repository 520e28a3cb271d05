"""`affetto clone`."""

import logging
from argparse import Namespace

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import check_writable

log = logging.getLogger(__name__)


def clone(arguments: Namespace) -> None:
    """Make a voice file from recordings of one speaker, who has agreed to it."""
    from affetto_frontend.audio.voices import Voice, name_of
    from affetto_models.catalogue import default_inventory

    if (name := name_of(output := arguments.output)) in default_inventory()["voices"]:
        raise InvalidArgumentError(f"{name} is a stock voice's name; choose another for -o")
    if output.exists():
        Voice.read(output)  # Only a voice is replaced, and never a checkpoint.
    log.info("Listening to the samples")
    from affetto_training.cloning import recipe, samples

    speech = samples.read_samples(arguments.samples)
    output.parent.mkdir(parents=True, exist_ok=True)
    check_writable(output)
    recipe.clone(speech).save(output)
    print(output)
